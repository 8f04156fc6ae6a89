// Package library is the vocabulary of the model language: its functions and distributions. All but a
// few primitive operations are formulas in that same language, so each is written once and the compiler
// differentiates and optimises it together with the user's expressions.
package library

import (
	"strings"
	"sync"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/syntax"
)

// A Formula is an expression in a function's or distribution's arguments.
type Formula string

var parsed sync.Map

// Expr returns the parsed formula.
func (f Formula) Expr() *syntax.Expr {
	if e, ok := parsed.Load(f); ok {
		return e.(*syntax.Expr)
	}
	e, err := syntax.Parse(string(f))
	if err != nil {
		panic("library: " + err.Error())
	}
	parsed.Store(f, e)
	return e
}

// A Function is a primitive operation, a formula, or, with neither, one that the compiler treats itself.
type Function struct {
	Signature string // the arguments' names, separated by ", "
	Op        graph.Op
	Body      Formula
	Hidden    bool // for formulas only
}

// Names returns the names in a signature.
func Names(signature string) []string {
	if signature == "" {
		return nil
	}
	return strings.Split(signature, ", ")
}

// Functions holds the functions and operators by name.
var Functions = map[string]Function{
	"+":      {Signature: "x, y", Op: graph.Add},
	"*":      {Signature: "x, y", Op: graph.Mul},
	"/":      {Signature: "x, y", Op: graph.Div},
	"^":      {Signature: "x, y", Op: graph.Pow},
	"<":      {Signature: "x, y", Op: graph.Less},
	"<=":     {Signature: "x, y", Op: graph.LessEqual},
	"==":     {Signature: "x, y", Op: graph.Equal},
	">":      {Signature: "x, y", Body: "y < x"},
	">=":     {Signature: "x, y", Body: "y <= x"},
	"!=":     {Signature: "x, y", Body: "1 - (x == y)"},
	"-":      {Signature: "x, y", Body: "x + -y"},
	"negate": {Signature: "x"},
	"not":    {Signature: "x", Body: "x == 0"},
	"and":    {Signature: "x, y", Body: "(x != 0) * (y != 0)"},
	"or":     {Signature: "x, y", Body: "1 - (x == 0) * (y == 0)"},

	"abs":       {Signature: "x", Op: graph.Abs},
	"cos":       {Signature: "x", Op: graph.Cos},
	"erf":       {Signature: "x", Op: graph.Erf},
	"exp":       {Signature: "x", Op: graph.Exp},
	"expm1":     {Signature: "x", Op: graph.Expm1},
	"inv_logit": {Signature: "x", Op: graph.InvLogit},
	"lgamma":    {Signature: "x", Op: graph.Lgamma},
	"log":       {Signature: "x", Op: graph.Log},
	"log1p":     {Signature: "x", Op: graph.Log1p},
	"log1p_exp": {Signature: "x", Op: graph.Softplus},
	"max":       {Signature: "x, y", Op: graph.Max},
	"pow":       {Signature: "x, y", Op: graph.Pow},
	"sin":       {Signature: "x", Op: graph.Sin},
	"sqrt":      {Signature: "x", Op: graph.Sqrt},
	"tanh":      {Signature: "x", Op: graph.Tanh},
	"log10":     {Signature: "x", Body: "log(x) / log(10)"},
	"logit":     {Signature: "p", Body: "log(p) - log1p(-p)"},
	"min":       {Signature: "x, y", Body: "-max(-x, -y)"},
	"sinc":      {Signature: "x", Body: "ifelse(x == 0, 1, sin(x)/x)"},
	"tan":       {Signature: "x", Body: "sin(x) / cos(x)"},

	"dot":      {Signature: "coefficients"},
	"ifelse":   {Signature: "condition, yes, no"},
	"integral": {Signature: "f, t, a, b"},

	"floor":       {Signature: "x", Op: graph.Floor, Hidden: true},
	"sign":        {Signature: "x", Op: graph.Sign, Hidden: true},
	"log0":        {Signature: "x", Op: graph.LogOrFloor, Hidden: true}, // for which 0·log0(0) = 0
	"log_rising":  {Signature: "a, d", Op: graph.LogRising, Hidden: true},
	"log_phi":     {Signature: "z", Op: graph.LogPhi, Hidden: true},
	"log_gamma_p": {Signature: "a, x", Op: graph.LogGammaP, Hidden: true},
	"log_gamma_q": {Signature: "a, x", Op: graph.LogGammaQ, Hidden: true},
	"log_beta_i":  {Signature: "a, b, x", Op: graph.LogBetaI, Hidden: true},
	"whole":       {Signature: "x", Hidden: true, Body: "x == floor(x)"},
	"log_choose":  {Signature: "n, k", Hidden: true, Body: "log_rising(n - k + 1, k) - lgamma(k + 1)"},
	"log_minus":   {Signature: "a, b", Hidden: true, Body: "a + log(-expm1(b - a))"},
	"log_laplace": {Signature: "z", Hidden: true, Body: "ifelse(z < 0, z - log(2), log1p(-exp(-z)/2))"},
	"log_t_tail":  {Signature: "nu, z", Hidden: true, Body: "log_beta_i(nu/2, 0.5, nu/(nu + z^2)) - log(2)"},
	"log_t": {Signature: "nu, z", Hidden: true, Body: `
		ifelse(abs(z) < 1, log(0.5 + sign(z)*exp(log_beta_i(0.5, nu/2, z^2/(nu + z^2)))/2),
			ifelse(z < 0, log_t_tail(nu, z), log1p(-exp(log_t_tail(nu, z)))))`},
}

// Between is the log of the probability between two bounds, from the log of that below and above each.
// It subtracts in the nearer tail.
const Between Formula = "ifelse(below_lower < -log(2), log_minus(below_upper, below_lower), log_minus(above_lower, above_upper))"
