package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the size limit of one line.
const MaxLine = 16 << 20

// Lines gives each line of a file that is not blank. The path "-" is standard input.
func Lines(path string) Source {
	return fromFile(path, func(line string) (string, error) {
		if strings.TrimSpace(line) == "" {
			return "", nil
		}
		return line, nil
	})
}

// Commands gives the commands in a task file: one a line, continued by a final backslash.
func Commands(path string) Source {
	unfinished := ""
	return fromFile(path, func(line string) (string, error) {
		if unfinished == "" {
			for line != "" && (line[0] == ' ' || line[0] == '\t') {
				line = line[1:]
			}
			if comment, ok := strings.CutPrefix(line, "#"); ok {
				return "", refuseDirective(comment)
			}
		}
		if line, unfinished = unfinished+line, ""; len(line) > MaxLine {
			return "", errLongLine
		}
		if (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 {
			unfinished = line[:len(line)-1]
			return "", nil
		}
		return line, nil
	})
}

func refuseDirective(comment string) error {
	if words := strings.Fields(comment); len(words) > 1 && strings.EqualFold(words[0], "DISBATCH") && words[1] == strings.ToUpper(words[1]) ||
		strings.HasPrefix(comment, "DISBATCH") {
		return errors.New("#DISBATCH directives are not supported, and skipping one would change what the file means; " +
			"write a PREFIX or SUFFIX into each line, use --array for REPEAT, and make two runs of a file with a BARRIER")
	}
	return nil
}

var (
	errLongLine = errors.New("the line is longer than 16 MiB")
	// ErrNUL refuses a value that no program could be given.
	ErrNUL = errors.New("it holds a NUL byte, so this is not text")
)

func display(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// fromFile gives what interpret makes of each line, unless that is empty.
func fromFile(path string, interpret func(line string) (string, error)) Source {
	return Source{Names: []string{""}, Rows: func(yield func(Row, error) bool) {
		file := os.Stdin
		if path != "-" {
			var err error
			if file, err = os.Open(path); err != nil {
				yield(Row{}, err)
				return
			}
			defer file.Close()
		}
		if err := scan(file, display(path), interpret, yield); err != nil {
			yield(Row{}, err)
		}
	}}
}

func scan(r io.Reader, name string, interpret func(string) (string, error), yield func(Row, error) bool) error {
	// The two line ends finish a last line that lacks one, or that ends in a backslash.
	text := io.MultiReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), strings.NewReader("\n\n"))
	lines := bufio.NewScanner(filling{text})
	lines.Buffer(make([]byte, 64<<10), MaxLine)
	lines.Split(splitLines)
	row := Row{Values: []string{""}, File: name, Line: 1}
	for ; lines.Scan() && lines.Err() == nil; row.Line++ {
		var err error
		if row.Values[0], err = interpret(lines.Text()); err != nil {
			return row.Explain(err)
		}
		if row.Values[0] != "" && !yield(row, nil) {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return row.Explain(errLongLine)
	}
	return lines.Err()
}

// filling gives a scanner whole buffers, or it would search a long line anew for every 4 KB.
type filling struct{ io.Reader }

func (f filling) Read(b []byte) (int, error) {
	n, err := io.ReadFull(f.Reader, b)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// splitLines ends a line at LF, CRLF or CR.
func splitLines(data []byte, _ bool) (advance int, line []byte, err error) {
	line, _, ended := bytes.Cut(data, []byte("\n"))
	if cr := bytes.IndexByte(line, '\r'); cr >= 0 && cr < len(line)-1 {
		return cr + 1, line[:cr], nil
	}
	if !ended {
		return 0, nil, nil
	}
	return len(line) + 1, bytes.TrimSuffix(line, []byte("\r")), nil
}
