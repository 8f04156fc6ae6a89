package library

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// A Distribution is a set of formulas in its arguments and in the variable y.
type Distribution struct {
	Signature string
	Density   Formula   // on the log scale, with its constants
	Needs     []Formula // what must hold of the arguments
	Support   []Formula // what must hold of an observation
	Mean      Formula   // the median, where no mean need exist
	Count     Formula   // how large the terms of a discrete distribution are; empty for a continuous one
	Logit     string    // the distribution to use instead when the last argument is an inv_logit

	// For priors.
	Lower, Upper Formula // the ends of the support, where it has them
	Below, Above Formula // the log of the probability on either side of y
	Draw         func(r *rand.Rand, args []float64) float64
}

var (
	positive = []Formula{"y > 0"}
	counts   = []Formula{"y >= 0", "whole(y)"}
	binary   = []Formula{"y == 0 or y == 1"}
	trials   = []Formula{"y >= 0", "whole(y)", "y <= n"}
)

// Distributions holds the distributions by name. Their arguments are Stan's.
var Distributions = map[string]*Distribution{
	"flat": {Density: "0"},
	"normal": {
		Signature: "mu, sigma", Needs: []Formula{"sigma > 0"}, Mean: "mu",
		Density: "-0.5*((y - mu)/sigma)^2 - log(sigma) - 0.5*log(2*pi)",
		Below:   "log_phi((y - mu)/sigma)", Above: "log_phi((mu - y)/sigma)",
		Draw: func(r *rand.Rand, a []float64) float64 { return a[0] + a[1]*r.NormFloat64() },
	},
	"student_t": {
		Signature: "nu, mu, sigma", Needs: []Formula{"nu > 0", "sigma > 0"}, Mean: "mu",
		Density: "log_rising(nu/2, 0.5) - 0.5*log(nu*pi) - log(sigma) - (nu + 1)/2*log1p(((y - mu)/sigma)^2/nu)",
		Below:   "log_t(nu, (y - mu)/sigma)", Above: "log_t(nu, (mu - y)/sigma)",
		Draw: func(r *rand.Rand, a []float64) float64 {
			return a[1] + a[2]*r.NormFloat64()*math.Sqrt(a[0]/(2*gamma(r, a[0]/2)))
		},
	},
	"cauchy": {
		Signature: "mu, sigma", Needs: []Formula{"sigma > 0"}, Mean: "mu",
		Density: "-log(pi) - log(sigma) - log1p(((y - mu)/sigma)^2)",
		Below:   "log_t(1, (y - mu)/sigma)", Above: "log_t(1, (mu - y)/sigma)",
		Draw: func(r *rand.Rand, a []float64) float64 { return a[0] + a[1]*r.NormFloat64()/r.NormFloat64() },
	},
	"double_exponential": {
		Signature: "mu, sigma", Needs: []Formula{"sigma > 0"}, Mean: "mu",
		Density: "-log(2) - log(sigma) - abs(y - mu)/sigma",
		Below:   "log_laplace((y - mu)/sigma)", Above: "log_laplace((mu - y)/sigma)",
		Draw: func(r *rand.Rand, a []float64) float64 { return a[0] + a[1]*(r.ExpFloat64()-r.ExpFloat64()) },
	},
	"lognormal": {
		Signature: "mu, sigma", Needs: []Formula{"sigma > 0"}, Support: positive, Lower: "0", Mean: "exp(mu + sigma^2/2)",
		Density: "-0.5*((log(y) - mu)/sigma)^2 - log(sigma) - log(y) - 0.5*log(2*pi)",
		Below:   "log_phi((log(y) - mu)/sigma)", Above: "log_phi((mu - log(y))/sigma)",
		Draw: func(r *rand.Rand, a []float64) float64 { return math.Exp(a[0] + a[1]*r.NormFloat64()) },
	},
	"half_normal": {
		Signature: "sigma", Needs: []Formula{"sigma > 0"}, Support: []Formula{"y >= 0"}, Lower: "0", Mean: "sigma*sqrt(2/pi)",
		Density: "-0.5*(y/sigma)^2 - log(sigma) + 0.5*log(2/pi)",
		Below:   "log0(erf(y/sigma/sqrt(2)))", Above: "log(2) + log_phi(-y/sigma)",
		Draw: func(r *rand.Rand, a []float64) float64 { return a[0] * math.Abs(r.NormFloat64()) },
	},
	"half_cauchy": {
		Signature: "sigma", Needs: []Formula{"sigma > 0"}, Support: []Formula{"y >= 0"}, Lower: "0", Mean: "sigma",
		Density: "log(2/pi) - log(sigma) - log1p((y/sigma)^2)",
		Below:   "log_beta_i(0.5, 0.5, y^2/(y^2 + sigma^2))", Above: "log(2) + log_t(1, -y/sigma)",
		Draw: func(r *rand.Rand, a []float64) float64 { return a[0] * math.Abs(r.NormFloat64()/r.NormFloat64()) },
	},
	"exponential": {
		Signature: "beta", Needs: []Formula{"beta > 0"}, Support: []Formula{"y >= 0"}, Lower: "0", Mean: "1/beta",
		Density: "log(beta) - beta*y",
		Below:   "log0(-expm1(-beta*y))", Above: "-beta*y",
		Draw: func(r *rand.Rand, a []float64) float64 { return r.ExpFloat64() / a[0] },
	},
	"gamma": {
		Signature: "alpha, beta", Needs: []Formula{"alpha > 0", "beta > 0"}, Support: positive, Lower: "0", Mean: "alpha/beta",
		Density: "alpha*log(beta) - lgamma(alpha) + (alpha - 1)*log(y) - beta*y",
		Below:   "log_gamma_p(alpha, beta*y)", Above: "log_gamma_q(alpha, beta*y)",
		Draw: func(r *rand.Rand, a []float64) float64 { return gamma(r, a[0]) / a[1] },
	},
	"inv_gamma": {
		Signature: "alpha, beta", Needs: []Formula{"alpha > 0", "beta > 0"}, Support: positive, Lower: "0",
		Mean:    "ifelse(alpha > 1, beta/(alpha - 1), 1/0)",
		Density: "alpha*log(beta) - lgamma(alpha) - (alpha + 1)*log(y) - beta/y",
		Below:   "log_gamma_q(alpha, beta/y)", Above: "log_gamma_p(alpha, beta/y)",
		Draw: func(r *rand.Rand, a []float64) float64 { return a[1] / gamma(r, a[0]) },
	},
	"weibull": {
		Signature: "alpha, sigma", Needs: []Formula{"alpha > 0", "sigma > 0"}, Support: positive, Lower: "0",
		Mean:    "sigma*exp(lgamma(1 + 1/alpha))",
		Density: "log(alpha) - log(y) + alpha*(log(y) - log(sigma)) - exp(alpha*(log(y) - log(sigma)))",
		Below:   "log0(-expm1(-(y/sigma)^alpha))", Above: "-(y/sigma)^alpha",
		Draw: func(r *rand.Rand, a []float64) float64 { return a[1] * math.Pow(r.ExpFloat64(), 1/a[0]) },
	},
	"beta": {
		Signature: "alpha, beta", Needs: []Formula{"alpha > 0", "beta > 0"}, Support: []Formula{"y > 0", "y < 1"},
		Lower: "0", Upper: "1", Mean: "alpha/(alpha + beta)",
		Density: "(alpha - 1)*log(y) + (beta - 1)*log1p(-y) + lgamma(alpha + beta) - lgamma(alpha) - lgamma(beta)",
		Below:   "log_beta_i(alpha, beta, y)", Above: "log_beta_i(beta, alpha, 1 - y)",
		Draw: func(r *rand.Rand, a []float64) float64 { return 1 / (1 + gamma(r, a[1])/gamma(r, a[0])) },
	},
	"uniform": {
		Signature: "a, b", Needs: []Formula{"a < b"}, Support: []Formula{"y >= a", "y <= b"},
		Lower: "a", Upper: "b", Mean: "(a + b)/2",
		Density: "-log(b - a)",
		Below:   "log0((y - a)/(b - a))", Above: "log0((b - y)/(b - a))",
		Draw: func(r *rand.Rand, a []float64) float64 { return a[0] + (a[1]-a[0])*r.Float64() },
	},
	"loguniform": {
		Signature: "a, b", Needs: []Formula{"a > 0", "a < b"}, Support: []Formula{"y >= a", "y <= b"},
		Lower: "a", Upper: "b", Mean: "(b - a)/log(b/a)",
		Density: "-log(y) - log(log(b/a))",
		Below:   "log0((log(y) - log(a))/log(b/a))", Above: "log0((log(b) - log(y))/log(b/a))",
		Draw: func(r *rand.Rand, a []float64) float64 { return a[0] * math.Pow(a[1]/a[0], r.Float64()) },
	},

	"bernoulli": {
		Signature: "theta", Needs: []Formula{"theta >= 0", "theta <= 1"}, Support: binary, Mean: "theta", Count: "1",
		Density: "log((1 - y) + (2*y - 1)*theta)", Logit: "bernoulli_logit",
	},
	"bernoulli_logit": {
		Signature: "alpha", Support: binary, Mean: "inv_logit(alpha)", Count: "1",
		Density: "-log1p_exp((1 - 2*y)*alpha)",
	},
	"binomial": {
		Signature: "n, theta", Needs: []Formula{"whole(n)", "theta >= 0", "theta <= 1"}, Support: trials, Mean: "n*theta", Count: "n",
		Density: "log_choose(n, y) + y*log0(theta) + (n - y)*log0(1 - theta)", Logit: "binomial_logit",
	},
	"binomial_logit": {
		Signature: "n, alpha", Needs: []Formula{"whole(n)"}, Support: trials, Mean: "n*inv_logit(alpha)", Count: "n",
		Density: "log_choose(n, y) - y*log1p_exp(-alpha) - (n - y)*log1p_exp(alpha)",
	},
	"poisson": {
		Signature: "lambda", Needs: []Formula{"lambda >= 0"}, Support: counts, Mean: "lambda", Count: "y",
		Density: "y*log0(lambda) - lambda - lgamma(y + 1)",
	},
	"poisson_log": {
		Signature: "alpha", Support: counts, Mean: "exp(alpha)", Count: "y",
		Density: "y*alpha - exp(alpha) - lgamma(y + 1)",
	},
	"neg_binomial_2": {
		Signature: "mu, phi", Needs: []Formula{"mu >= 0", "phi > 0"}, Support: counts, Mean: "mu", Count: "y",
		Density: "log_rising(phi, y) - lgamma(y + 1) + y*(log0(mu) - log(phi)) - (y + phi)*log1p(mu/phi)",
	},
	"neg_binomial_2_log": {
		Signature: "eta, phi", Needs: []Formula{"phi > 0"}, Support: counts, Mean: "exp(eta)", Count: "y",
		Density: "log_rising(phi, y) - lgamma(y + 1) + y*(eta - log(phi)) - (y + phi)*log1p_exp(eta - log(phi))",
	},
}

func gamma(r *rand.Rand, shape float64) float64 {
	if !(shape > 0) || math.IsInf(shape, 1) {
		return math.NaN()
	}
	return distuv.Gamma{Alpha: shape, Beta: 1, Src: r}.Rand()
}
