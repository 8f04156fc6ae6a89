package diagnose

import (
	"math"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
)

// directLags is how many autocovariances are summed directly. Good chains need
// only a few; for the rest one FFT gives them all.
const directLags = 256

// series holds half-chains of equal length, end to end.
type series struct {
	halves, length  int
	values, means   []float64
	within, between float64   // mean of the halves' variances; variance of their means
	lagged          []float64 // every autocovariance, once the FFT has run
}

func newSeries(halves, length int) *series {
	return &series{halves: halves, length: length, values: make([]float64, halves*length), means: make([]float64, halves)}
}

func (s *series) half(h int) []float64 { return s.values[h*s.length:][:s.length] }

// center takes each half's mean from its values, and finds the two variances.
func (s *series) center() *series {
	n := float64(s.length)
	for h := range s.means {
		s.means[h] = sum(s.half(h)) / n
		floats.AddConst(-s.means[h], s.half(h))
	}
	_, sd := meanAndSD(s.means)
	s.lagged = nil
	s.within, s.between = s.autocovariance(0)*n/(n-1), sd*sd
	return s
}

// below makes the series the indicator of x ≤ limit.
func (s *series) below(x []float64, limit float64) *series {
	for i, v := range x {
		indicator := 0
		if v <= limit {
			indicator = 1
		}
		s.values[i] = float64(indicator)
	}
	return s.center()
}

func (s *series) rhat() float64 {
	n := float64(s.length)
	return math.Sqrt(s.between/s.within + (n-1)/n)
}

// ess sums autocorrelations in pairs while these stay positive, and never lets
// a pair exceed the one before: Geyer's initial monotone sequence.
func (s *series) ess() float64 {
	n, total := float64(s.length), float64(len(s.values))
	variance := s.within*(n-1)/n + s.between
	if variance == 0 {
		return total
	}
	correlation := func(lag int) float64 { return 1 - (s.within-s.autocovariance(lag))/variance }
	even, odd := 1.0, correlation(1)
	tau, ceiling := -1.0, math.Inf(1)
	for lag := 2; lag < s.length-2 && even+odd > 0; lag += 2 {
		ceiling = min(ceiling, even+odd)
		tau += 2 * ceiling
		even, odd = correlation(lag), correlation(lag+1)
	}
	if even > 0 || even+odd >= 0 {
		tau += even
	}
	return total / max(tau, 1/math.Log10(total))
}

// autocovariance is the mean over the halves, with the length as divisor.
func (s *series) autocovariance(lag int) float64 {
	if lag >= directLags {
		if s.lagged == nil {
			s.transform()
		}
		return s.lagged[lag]
	}
	total := 0.0
	for h := range s.halves {
		x := s.half(h)
		total += floats.Dot(x[lag:], x[:s.length-lag])
	}
	return total / float64(len(s.values))
}

func (s *series) transform() {
	size := 1
	for size < 2*s.length {
		size *= 2
	}
	fft, padded := fourier.NewFFT(size), make([]float64, size)
	spectrum, power := make([]complex128, size/2+1), make([]complex128, size/2+1)
	for h := range s.halves {
		copy(padded, s.half(h))
		for i, c := range fft.Coefficients(spectrum, padded) {
			power[i] += complex(real(c)*real(c)+imag(c)*imag(c), 0)
		}
	}
	s.lagged = fft.Sequence(padded, power)
	floats.Scale(1/float64(size)/float64(len(s.values)), s.lagged)
}
