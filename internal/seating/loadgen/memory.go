package loadgen

import (
	"context"
	"os"
	"runtime/debug"
)

// chunkBytes is also the most that is taken in one tick.
const chunkBytes = 8 << 20

// hold keeps the wanted bytes resident, and returns the most that it held.
func hold(ctx context.Context, bytes demand) (peakBytes int64, err error) {
	var chunks [][]byte
	err = eachTick(ctx, tick, func(float64) error {
		switch wanted := max(int(bytes()/chunkBytes), 0); {
		case wanted > len(chunks):
			chunk := make([]byte, chunkBytes)
			for i := 0; i < len(chunk); i += os.Getpagesize() {
				chunk[i] = 1
			}
			chunks = append(chunks, chunk)
			peakBytes = max(peakBytes, int64(len(chunks))*chunkBytes)
		case wanted < len(chunks):
			clear(chunks[wanted:])
			chunks = chunks[:wanted]
			debug.FreeOSMemory()
		}
		return nil
	})
	return peakBytes, err
}
