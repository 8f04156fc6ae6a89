data {
  int N;
  vector[N] t;
  vector[N] y;
}
parameters {
  real baseline;
  real<lower=0> amplitude;
  real<lower=0> rate;
  real<lower=0> omega;
  real phase;
  real<lower=0> sigma;
}
model {
  baseline ~ normal(0, 1);
  amplitude ~ lognormal(0, 1);
  rate ~ lognormal(-1, 1);
  omega ~ lognormal(1, 0.3);
  phase ~ normal(0, 1);
  sigma ~ normal(0, 1);
  y ~ normal(baseline + amplitude * exp(-rate * t) .* cos(omega * t + phase), sigma);
}
