data {
  int N;
  vector[N] q;
  vector[N] t1;
  vector[N] t2;
  vector[N] c2;
}
transformed data {
  vector[N] log_t1 = log(t1);
  vector[N] log_t2 = log(t2);
  vector[N] lag = t2 - t1;
  vector[N] decay = -2 * square(q);
}
parameters {
  real offset_;  // offset is a reserved word
  real<lower=0, upper=1> contrast;
  real<lower=0> D0;
  real alpha;
  real<lower=0> D_offset;
  real<lower=0> sigma;
}
model {
  real power = alpha + 1;
  vector[N] spread = abs(D0 / power * (exp(power * log_t2) - exp(power * log_t1)) + D_offset * lag);
  offset_ ~ normal(1, 0.5);
  D0 ~ lognormal(6, 1.5);
  alpha ~ normal(-0.5, 0.5);
  D_offset ~ lognormal(3, 1);
  sigma ~ normal(0, 0.1);
  c2 ~ normal(offset_ + contrast * exp(decay .* spread), sigma);
}
