// Package wire is what a client, the helper and an agent say to each other.
//
// The helper holds one session with each agent. Its first stream carries Reports, and each later
// one a job: an Offer, an Answer, and then a session of the job's own, between the client and the
// agent, which the helper passes along unread.
package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
)

// Protocol changes whenever a message, or the meaning of a load window, does.
const Protocol = "5"

// Greeting is the first thing that an agent writes.
const Greeting = "\x00usher agent " + Protocol + "\n"

const (
	maxMessageBytes = 16 << 20 // several times what a kernel allows a command line
	maxNoiseBytes   = 1 << 20
)

// Send writes one message. The encoding is gob, whose strings, unlike JSON's, hold any bytes.
func Send[T any](w io.Writer, message T) error {
	frame := bytes.NewBuffer(make([]byte, 4, 1024))
	if err := gob.NewEncoder(frame).Encode(message); err != nil {
		return err
	}
	binary.BigEndian.PutUint32(frame.Bytes(), uint32(frame.Len()-4))
	_, err := frame.WriteTo(w)
	return err
}

// Receive reads one message, and not a byte more.
func Receive[T any](r io.Reader) (message T, err error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return message, err
	}
	if size > maxMessageBytes {
		return message, fmt.Errorf("a message of %d bytes is over the limit of %d", size, maxMessageBytes)
	}
	var body bytes.Buffer
	if _, err := io.CopyN(&body, r, int64(size)); err != nil {
		return message, err
	}
	err = gob.NewDecoder(&body).Decode(&message)
	return message, err
}

// AwaitGreeting reads past the Greeting, and past whatever a login shell printed before it.
func AwaitGreeting(r *bufio.Reader) error {
	matched := 0
	for range maxNoiseBytes {
		next, err := r.ReadByte()
		if err != nil {
			return err
		}
		if next != Greeting[matched] {
			matched = 0 // enough, as the greeting's first byte is nowhere else in it
		}
		if next == Greeting[matched] {
			matched++
		}
		if matched == len(Greeting) {
			return nil
		}
	}
	return errors.New("its login shell printed over 1 MiB")
}
