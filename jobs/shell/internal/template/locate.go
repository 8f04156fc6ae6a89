package template

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// While a command is parsed, its fields are numbers between two private-use characters.
const markOpen, markClose = "\uE000", "\uE001"

var (
	mark         = regexp.MustCompile(markOpen + `([0-9]+)` + markClose)
	endsInName   = regexp.MustCompile(`\$[A-Za-z_]\w*$`)
	endsInDigits = regexp.MustCompile(`[\w#` + markClose + `]$`)
	endsInDollar = regexp.MustCompile(`(^|[^\\$])(\\\\)*(\$\$)*\$$`)
	endsInEscape = regexp.MustCompile(`(^|[^\\])(\\\\)*\\$`)
)

// locate finds the site of every field.
func (t *Template) locate() error {
	var script strings.Builder
	for i, f := range t.fields {
		fmt.Fprintf(&script, "%s%s%d%s", f.before, markOpen, i, markClose)
	}
	script.WriteString(t.tail)
	if strings.Count(script.String(), markOpen) != len(t.fields) {
		return errors.New("the command holds the private-use character U+E000")
	}
	if len(t.fields) == 0 {
		return nil
	}
	sites, err := sitesIn(script.String())
	if err != nil {
		return fmt.Errorf("the command is not valid bash: %w", err)
	}
	for i := range t.fields {
		if t.fields[i].site = sites[i]; sites[i] == nil {
			t.fields[i].site = site{{refused: true, where: "at that place in a command"}}
		}
	}
	return nil
}

func sitesIn(script string) (map[int]site, error) {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	sites := map[int]site{}
	var ancestors []syntax.Node
	syntax.Walk(file, func(n syntax.Node) bool {
		if n == nil {
			ancestors = ancestors[:len(ancestors)-1]
			return true
		}
		ancestors = append(ancestors, n)
		for _, m := range mark.FindAllStringSubmatch(ownText(n), -1) {
			i, _ := strconv.Atoi(m[1])
			before, after, _ := strings.Cut(script, m[0])
			sites[i] = siteOf(i, ancestors, before, after)
		}
		return true
	})
	return sites, nil
}

func ownText(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Lit:
		return n.Value
	case *syntax.SglQuoted:
		return n.Value
	case *syntax.Comment:
		return n.Text
	}
	return ""
}

// siteOf follows the path from the whole script down to field i.
func siteOf(i int, path []syntax.Node, before, after string) site {
	var l layer
	var inner site
	var isCode, printsCode bool // a shell will read this word; one will read what is printed here
	for depth, n := range path {
		var child syntax.Node
		if depth+1 < len(path) {
			child = path[depth+1]
		}
		l.enter(n, child)
		switch n := n.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			printsCode = printsCode || isCode
			inner = nil
		case *syntax.BinaryCmd:
			printsCode = printsCode || child == n.X && (n.Op == syntax.Pipe || n.Op == syntax.PipeAll) && readsCode(n.Y)
		case *syntax.Stmt:
			if r, ok := child.(*syntax.Redirect); ok && (r.Hdoc != nil || r.Op == syntax.WordHdoc) && (printsCode || readsCode(n)) {
				l.restrict(plainOnly, "in text that another shell reads")
			}
		case *syntax.CallExpr:
			if inner, isCode = l.enterCall(i, n, child); printsCode && prints(n) {
				l.restrict(plainOnly, "in text that another shell reads")
			}
		case *syntax.Assign:
			if n.Name != nil && child == n.Value && calculatesWith(path[0], n.Name.Value) {
				l.restrict(integerOnly, "in arithmetic, as "+n.Name.Value)
			}
		}
	}
	l.neighbours(before, after)
	for j := range inner {
		if inner[j].indirect {
			inner[j].indirect = false
			inner[j].restrict(plainOnly, "too deep inside another shell's command")
		}
	}
	return append(site{l}, inner...)
}

// enter notes what passing from node n to its child means for a value below.
func (l *layer) enter(n, child syntax.Node) {
	switch n := n.(type) {
	case *syntax.Comment:
		l.quoting = comment
	case *syntax.DblQuoted:
		l.quoting = doubleQuoted
	case *syntax.SglQuoted:
		if l.quoting != bare {
			l.indirect = false
			l.restrict(plainOnly, "in quotes within quotes")
		}
		if l.quoting = singleQuoted; n.Dollar {
			l.quoting = dollarQuoted
		}
	case *syntax.CmdSubst:
		l.quoting, l.indirect = bare, l.indirect || n.Backquotes
		if l.limit > plainOnly {
			l.limit = anything // in $(( $(wc -l < {}) + 1 )) the value is a file's name
		}
	case *syntax.ProcSubst:
		l.quoting = bare
	case *syntax.ExtGlob:
		l.restrict(plainOnly, "in a pattern")
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		l.restrict(integerOnly, "in arithmetic")
	case *syntax.ParamExp:
		l.enterParameter(n, child)
	case *syntax.Assign:
		if child == n.Index {
			l.restrict(subscriptOnly, "in a subscript")
		} else if n.Naked {
			l.restrict(plainOnly, "for a variable's name")
		}
	case *syntax.ArrayElem:
		if child == n.Index {
			l.restrict(subscriptOnly, "in a subscript")
		}
	case *syntax.DeclClause:
		l.enterDeclaration(n)
	case *syntax.BinaryTest:
		l.delicate = true // or a dot would match any character after =~
		if slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, n.Op.String()) {
			l.restrict(integerOnly, "in arithmetic")
		}
	case *syntax.UnaryTest:
		if n.Op == syntax.TsVarSet || n.Op == syntax.TsRefVar {
			l.restrict(plainOnly, "for a variable's name")
		}
	case *syntax.TestClause:
		l.delicate = true // or a value could be an operator
	case *syntax.Redirect:
		l.enterRedirect(n, child)
	}
}

// calculatesWith reports whether the script uses a variable in arithmetic, where bash evaluates its text.
func calculatesWith(script syntax.Node, name string) (found bool) {
	operand := func(x syntax.Node) {
		if w, ok := x.(*syntax.Word); ok && len(w.Parts) == 1 {
			p, _ := w.Parts[0].(*syntax.ParamExp)
			found = found || w.Lit() == name || p != nil && p.Param != nil && p.Param.Value == name && !p.Length && p.Exp == nil && p.Repl == nil && p.Slice == nil
		}
	}
	for n := range syntax.Preorder(script) {
		switch n := n.(type) {
		case *syntax.ArithmExp:
			operand(n.X)
		case *syntax.ArithmCmd:
			operand(n.X)
		case *syntax.ParenArithm:
			operand(n.X)
		case *syntax.UnaryArithm:
			operand(n.X)
		case *syntax.BinaryArithm:
			operand(n.X)
			operand(n.Y)
		}
	}
	return found
}

func (l *layer) enterParameter(n *syntax.ParamExp, child syntax.Node) {
	switch {
	case child == n.Index:
		l.restrict(subscriptOnly, "in a subscript")
	case n.Slice != nil:
		l.restrict(integerOnly, "in arithmetic")
	case n.Repl != nil || n.Exp != nil && strings.ContainsAny(n.Exp.Op.String(), "#%^,"):
		// A pattern has its own quotes, even inside double ones, and "/" ends it.
		l.quoting, l.indirect, l.delicate = bare, true, true
	default:
		l.indirect = true
	}
}

func (l *layer) enterDeclaration(n *syntax.DeclClause) {
	for _, a := range n.Args {
		if !a.Naked || a.Value == nil || !strings.HasPrefix(a.Value.Lit(), "-") {
			continue
		}
		if options := a.Value.Lit(); strings.Contains(options, "i") {
			l.restrict(integerOnly, "in arithmetic")
		} else if strings.ContainsAny(options, "aAn") {
			l.restrict(plainOnly, "in a declaration that bash reads twice")
		}
	}
}

func (l *layer) enterRedirect(n *syntax.Redirect, child syntax.Node) {
	switch {
	case n.Op == syntax.DplIn || n.Op == syntax.DplOut:
		l.restrict(plainOnly, "after "+n.Op.String())
	case n.Op != syntax.Hdoc && n.Op != syntax.DashHdoc:
	case child == n.Word:
		l.refused, l.where = true, "in a here-document's delimiter"
	default:
		if l.delimiter != "" || l.indirect {
			l.restrict(plainOnly, "in a nested here-document")
		}
		l.delimiter = unquoted(n.Word)
		l.quoting, l.indirect = document, true
		if l.delimiter != n.Word.Lit() {
			l.quoting, l.indirect = rawDocument, false
		}
	}
}

func (l *layer) neighbours(before, after string) {
	l.afterBackslash = endsInEscape.MatchString(before)
	l.startsNumber = !endsInDigits.MatchString(before)
	l.afterVariable = endsInName.MatchString(before)
	if strings.HasPrefix(after, "<") || strings.HasPrefix(after, ">") || l.command && strings.HasPrefix(after, "=") {
		l.delicate = true
	}
	if endsInDollar.MatchString(before) && (l.quoting == bare || l.quoting == doubleQuoted || l.quoting == document) {
		l.refused, l.where = true, `directly after $ (write \$ for a dollar sign)`
	}
	if l.afterBackslash && l.indirect {
		l.refused, l.where = true, "after a backslash there"
	}
	left := before[strings.LastIndexByte(before, '\n')+1:]
	right, _, _ := strings.Cut(after, "\n")
	l.crowded = strings.Contains(left+right, markOpen)
	l.left = left[strings.LastIndex(markClose+left, markClose):]
	l.right, _, _ = strings.Cut(right, markOpen)
}
