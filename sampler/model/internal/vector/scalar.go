package vector

import "math"

// Truth returns 1 for true and 0 for false.
func Truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// Sign returns −1, 0 or 1.
func Sign(x float64) float64 { return Truth(x > 0) - Truth(x < 0) }

// MulSign returns x with its sign flipped by y's, or 0 if y is.
func MulSign(x, y float64) float64 { return Select(y, x*math.Copysign(1, y), 0) }

// Decay returns exp(−|x|).
func Decay(x float64) float64 { return math.Exp(-math.Abs(x)) }

// Logistic returns 1/(1 + exp(−x)), given Decay(x).
func Logistic(x, decay float64) float64 {
	if x > 0 {
		return 1 / (1 + decay)
	}
	return decay / (1 + decay)
}

// RecipOrZero returns 1/x, or 0 at 0.
func RecipOrZero(x float64) float64 {
	if x == 0 {
		return 0
	}
	return 1 / x
}

// LogOrFloor returns log x, or Floor at 0.
func LogOrFloor(x float64) float64 {
	if x == 0 {
		return Floor
	}
	return math.Log(x)
}

// Select returns y if x is not 0, and otherwise z.
func Select(x, y, z float64) float64 {
	if x != 0 {
		return y
	}
	return z
}
