package dispatcher

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/safefile"
	"github.com/usher/usher/internal/seating/balance"
)

// loadModel always returns a balancer. Where the file is there but of no use, it also returns a
// warning, and says whether the file may be written.
func loadModel(path string) (balancer *balance.Balancer, maySave bool, warning string) {
	seed := numeric.Seed(time.Now().UnixNano()) // helpers that share hosts must not draw alike
	data, err := readModel(path)
	if err == nil {
		if balancer, err = balance.Load(data, seed); err == nil {
			return balancer, true, ""
		}
	}
	balancer = balance.New(seed)
	if errors.Is(err, fs.ErrNotExist) {
		return balancer, true, ""
	}
	if aside := path + ".damaged"; errors.Is(err, balance.ErrDamaged) && os.Rename(path, aside) == nil {
		return balancer, true, fmt.Sprintf("%s: %v; it is set aside as %s, and learning starts afresh", path, err, aside)
	}
	return balancer, false, fmt.Sprintf("%s: %v; it is left alone, and what is learned now will not be saved", path, err)
}

func readModel(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, balance.MaxModelBytes+1))
}

func writeModel(path string, data []byte) error {
	file, err := safefile.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Commit()
}

// save writes the model if it has changed. Only the helper's main loop calls it.
func (h *helper) save() {
	h.mutex.Lock()
	var data []byte
	if h.maySave && h.hasLearned {
		data, h.hasLearned = h.balancer.Save(), false
	}
	h.mutex.Unlock()
	if data == nil {
		return
	}
	err := writeModel(h.paths.model, data)
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if err != nil && !h.saveFailed {
		h.warning = "the model could not be saved: " + err.Error()
	}
	h.savedAt, h.saveFailed = time.Now(), err != nil
	h.hasLearned = h.hasLearned || h.saveFailed
}
