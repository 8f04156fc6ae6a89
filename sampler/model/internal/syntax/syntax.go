// Package syntax parses the expressions of a model file into trees. It knows no names: which are
// functions, parameters or columns is for the caller to decide, so any word can name a column.
package syntax

import (
	"fmt"
	"strconv"
	"strings"
)

// A Kind says what an Expr is.
type Kind uint8

// The kinds of expression. An operator is a Call whose Name is its symbol.
const (
	Number Kind = iota
	Text        // a quoted string, in Name
	Name
	Call  // Name(Args...)
	Index // Name[Args[0]]
)

// An Expr is a node of an expression tree.
type Expr struct {
	Kind   Kind
	Name   string
	Value  float64
	Args   []*Expr
	Source string // as the user wrote it
}

// maxDepth is how deeply an expression may nest.
const maxDepth = 200

// Binding powers, loosest first.
const (
	powerOr = iota + 1
	powerAnd
	powerCompare
	powerSum
	powerProduct
	powerSign
	powerExponent
)

var infix = map[string]int{
	"or": powerOr, "and": powerAnd,
	"==": powerCompare, "!=": powerCompare, "<": powerCompare, "<=": powerCompare, ">": powerCompare, ">=": powerCompare,
	"+": powerSum, "-": powerSum, "*": powerProduct, "/": powerProduct, "^": powerExponent,
}

// Parse reads one whole expression.
func Parse(source string) (*Expr, error) {
	tokens, err := scan(source)
	if err != nil {
		return nil, err
	}
	p := parser{source: source, tokens: tokens}
	e, err := p.expression(0)
	if err == nil && p.peek().kind != end {
		return nil, p.expected("an operator")
	}
	return e, err
}

type parser struct {
	source      string
	tokens      []token
	next, depth int
}

func (p *parser) peek() token { return p.tokens[p.next] }

func (p *parser) accept(s string) bool {
	found := p.peek().kind == symbol && p.peek().text == s
	if found {
		p.next++
	}
	return found
}

func (p *parser) expected(what string) error {
	t := p.peek()
	if t.kind == end {
		return fmt.Errorf("expected %s, but the expression ends", what)
	}
	return fmt.Errorf("expected %s, but found %q at %s", what, p.source[t.from:t.to], place(p.source, t.from))
}

// made finishes an expression that began at the token numbered first.
func (p *parser) made(first int, e Expr) *Expr {
	e.Source = p.source[p.tokens[first].from:p.tokens[p.next-1].to]
	return &e
}

// expression reads operands joined by operators that bind tighter than floor.
func (p *parser) expression(floor int) (*Expr, error) {
	if p.depth++; p.depth > maxDepth {
		return nil, fmt.Errorf("the expression nests more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	first, previous := p.next, 0
	left, err := p.operand()
	for err == nil {
		op := p.peek()
		power := infix[op.text]
		if op.kind != symbol && op.kind != word || power <= floor {
			return left, nil
		}
		if power == powerCompare && previous == powerCompare {
			return nil, fmt.Errorf(`comparisons do not chain: join them with "and" at %s`, place(p.source, op.from))
		}
		p.next, previous = p.next+1, power
		if power == powerExponent {
			power-- // it groups to the right
		}
		var right *Expr
		if right, err = p.expression(power); err == nil {
			left = p.made(first, Expr{Kind: Call, Name: op.text, Args: []*Expr{left, right}})
		}
	}
	return nil, err
}

func (p *parser) operand() (*Expr, error) {
	first, t := p.next, p.peek()
	switch {
	case p.accept("("):
		e, err := p.expression(0)
		if err == nil && !p.accept(")") {
			return nil, p.expected(`")"`)
		}
		return e, err
	case p.accept("+"):
		return p.expression(powerSign)
	case p.accept("-"):
		return p.prefix(first, "negate", powerSign)
	case p.accept("!"):
		return p.prefix(first, "not", powerSign)
	case t.kind == symbol || t.kind == end:
		return nil, p.expected("a number, a name or a bracket")
	}
	p.next++
	switch following := p.peek(); {
	case t.kind == number:
		value, err := strconv.ParseFloat(t.text, 64)
		if err != nil {
			return nil, fmt.Errorf("%s is not a number that fits 64 bits", t.text)
		}
		return p.made(first, Expr{Kind: Number, Value: value}), nil
	case t.kind == text:
		return p.made(first, Expr{Kind: Text, Name: t.text}), nil
	case t.kind == word && t.text == "not" && following.opensOperand():
		return p.prefix(first, "not", powerAnd)
	case t.kind == word && p.accept("("):
		return p.list(first, Call, ")")
	case p.accept("["):
		return p.list(first, Index, "]")
	}
	return p.made(first, Expr{Kind: Name, Name: t.text}), nil
}

func (p *parser) prefix(first int, name string, power int) (*Expr, error) {
	e, err := p.expression(power)
	if err != nil {
		return nil, err
	}
	return p.made(first, Expr{Kind: Call, Name: name, Args: []*Expr{e}}), nil
}

// list reads the arguments of a call, or the one of an index.
func (p *parser) list(first int, kind Kind, closer string) (*Expr, error) {
	e := Expr{Kind: kind, Name: p.tokens[first].text}
	if kind == Call && p.accept(closer) {
		return p.made(first, e), nil
	}
	for {
		arg, err := p.expression(0)
		if err != nil {
			return nil, err
		}
		e.Args = append(e.Args, arg)
		if p.accept(closer) {
			return p.made(first, e), nil
		}
		if kind == Index || !p.accept(",") {
			return nil, p.expected(strconv.Quote(closer))
		}
	}
}

// String returns the tree in prefix form, with every bracket shown.
func (e *Expr) String() string {
	switch e.Kind {
	case Number:
		return strconv.FormatFloat(e.Value, 'g', -1, 64)
	case Text:
		return strconv.Quote(e.Name)
	case Name:
		return e.Name
	case Index:
		return e.Name + "[" + e.Args[0].String() + "]"
	}
	parts := []string{e.Name}
	for _, arg := range e.Args {
		parts = append(parts, arg.String())
	}
	return "(" + strings.Join(parts, " ") + ")"
}
