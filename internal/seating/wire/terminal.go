package wire

import "golang.org/x/sys/unix"

// Terminal describes the user's terminal, and which of the job's streams are connected to it.
type Terminal struct {
	// Stdin also makes it the job's controlling terminal, with the user's own in raw mode.
	// Without Stdin it only shows output, and the user's terminal still handles the keys.
	Stdin, Stdout, Stderr bool
	Size                  Size
	Keys                  map[string]byte // by the names in ControlKeys
}

// Size is that of a terminal's window.
type Size struct{ Rows, Columns uint16 }

// ControlKeys gives the place of each key in a termios, which differs between systems.
var ControlKeys = map[string]int{
	"intr": unix.VINTR, "quit": unix.VQUIT, "susp": unix.VSUSP, "eof": unix.VEOF,
	"erase": unix.VERASE, "werase": unix.VWERASE, "kill": unix.VKILL,
}
