package each

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/usher/usher/internal/csvcell"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/safefile"
	"github.com/usher/usher/internal/seating/launch"
)

// logHeader is GNU parallel's, so that each program reads the other's log. It also marks version 1 of the format.
const logHeader = "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand"

// The columns that are read back.
const (
	seqColumn     = 0
	exitColumn    = 6
	signalColumn  = 7
	commandColumn = 8
)

// A Log has a row for each job that has ended. Rows go straight to the file, so that it can be followed.
// A nil Log is none.
type Log struct {
	path    string
	file    io.Writer
	earlier map[int]loggedJob // by number, where the log is resumed

	lacksNewline bool // after its last row
}

type loggedJob struct {
	hasFailed bool
	command   string
	line      int
}

// CreateLog empties the job log at path.
func CreateLog(path string) (*Log, error) {
	empty, err := safefile.Create(path)
	if err != nil {
		return nil, err
	}
	defer empty.Discard()
	fmt.Fprintln(empty, logHeader)
	if err := empty.Commit(); err != nil {
		return nil, err
	}
	if empty.IsStdout() {
		return &Log{path: path, file: os.Stdout}, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	isLocked(file) // against a --resume while this batch runs
	return &Log{path: path, file: file}, nil
}

// ResumeLog reads the job log at path, and adds to it. Where there is none, it starts one.
// It keeps the file locked, so that two batches cannot both run the jobs that are left.
func ResumeLog(path string) (*Log, error) {
	if info, err := os.Stat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
		return nil, fault.At(path, 0, "is not a regular file", "give --joblog a file that can be read back")
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666) //nolint:gosec // as the umask allows
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fault.At(path, 0, "cannot be opened: "+cause.Err.Error(), "check the path given to --joblog")
	}
	if isLocked(file) {
		return nil, fault.At(path, 0, "is being written by a batch that still runs", "wait for that one, or end it")
	}
	l := &Log{path: path, file: file}
	wholeBytes, err := l.read(file)
	if err == nil {
		err = file.Truncate(wholeBytes)
	}
	if err == nil && wholeBytes == 0 {
		_, err = fmt.Fprintln(file, logHeader)
	}
	return l, err
}

// isLocked takes the file's lock, unless another batch has it.
func isLocked(file *os.File) bool {
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// read returns the length of the log's whole rows. A last one that a crash cut short counts for nothing.
// The log is read as bytes, not text, since its commands hold file names.
func (l *Log) read(r io.Reader) (wholeBytes int64, err error) {
	l.earlier = map[int]loggedJob{}
	reader, hasHeader := bufio.NewReader(r), false
	for line := 1; ; line++ {
		text, err := reader.ReadString('\n')
		isLast := errors.Is(err, io.EOF)
		if err != nil && !isLast {
			return 0, err
		}
		switch row := strings.TrimRight(strings.TrimPrefix(text, "\ufeff"), "\r\n"); {
		case strings.TrimSpace(row) == "":
		case row == logHeader:
			hasHeader = true
		case !hasHeader:
			return 0, fault.At(l.path, line, "is not the header of a job log", "name the log as usher or GNU parallel wrote it, or a new file")
		case l.note(row, line):
		case isLast:
			return wholeBytes, nil
		default:
			return 0, fault.At(l.path, line, "is not a row of a job log", "mend it, or delete it to run that job again")
		}
		if !hasHeader && isLast {
			return 0, nil
		}
		wholeBytes += int64(len(text))
		if isLast {
			l.lacksNewline = text != ""
			return wholeBytes, nil
		}
	}
}

// note is false for a row that is not whole. A job's last row counts.
func (l *Log) note(row string, line int) bool {
	cells := strings.SplitN(row, "\t", commandColumn+1)
	if len(cells) <= commandColumn {
		return false
	}
	number, numberErr := strconv.Atoi(strings.TrimSpace(cells[seqColumn]))
	code, codeErr := strconv.Atoi(strings.TrimSpace(cells[exitColumn]))
	signal, signalErr := strconv.Atoi(strings.TrimSpace(cells[signalColumn]))
	if cmp.Or(numberErr, codeErr, signalErr) != nil {
		return false
	}
	l.earlier[number] = loggedJob{code != 0 || signal != 0, cells[commandColumn], line}
	return true
}

var withoutQuotes = strings.NewReplacer(`'`, "", `"`, "", `\`, "")

// find looks a job up by its number, as GNU parallel does. The command may have been mended since,
// but if the job's item is another, the list has changed, and going by numbers would skip the wrong jobs.
func (l *Log) find(v values, template []string) (job loggedJob, isLogged bool, err error) {
	if l == nil {
		return job, false, nil
	}
	if job, isLogged = l.earlier[v.number]; !isLogged {
		return job, false, nil
	}
	logged, command := withoutQuotes.Replace(job.command)+" ", withoutQuotes.Replace(oneLine(v.command(template)))+" "
	isSameShape := strings.Count(logged, " ") == strings.Count(command, " ")
	isNew := func(text string) bool {
		text = withoutQuotes.Replace(text)
		return strings.Contains(command, text) && !strings.Contains(logged, text)
	}
	for _, item := range v.items {
		// One item may be part of another, as 1 is of 11, so a whole word must match as one.
		if isNew(modify(item, "/.")) || isSameShape && isNew(" "+item+" ") {
			return job, true, fault.At(l.path, job.line, fmt.Sprintf("job %d was for another item than %q", v.number, item),
				"resume with the same items in the same order, or start a new log")
		}
	}
	return job, true, nil
}

func (l *Log) write(t *task) error {
	if l == nil {
		return nil
	}
	start := ""
	if l.lacksNewline {
		start, l.lacksNewline = "\n", false
	}
	_, err := fmt.Fprintf(l.file, "%s%d\t%s\t%.3f\t%.3f\t0\t%d\t%d\t%d\t%s\n", start, t.Number, t.exit.Host, float64(t.began.UnixMilli())/1000,
		t.took.Seconds(), t.stdout.size(), t.exit.Code, int(t.exit.Signal), oneLine(t.Command))
	return err
}

// oneLine writes a command as bash would take it, and a spreadsheet would not evaluate it.
func oneLine(command []string) string {
	line := launch.Line(command)
	if line[0] != '\'' && csvcell.Escape(line) != line {
		return "'" + command[0] + "'" + line[len(command[0]):]
	}
	return line
}
