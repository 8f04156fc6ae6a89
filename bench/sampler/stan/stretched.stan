data {
  int N;
  vector[N] t;
  vector[N] y;
}
transformed data {
  vector[N] log_t = log(t);
}
parameters {
  real baseline;
  real<lower=0> amplitude;
  real<lower=0> tau;
  real<lower=0, upper=2> beta;
  real<lower=0> sigma;
}
model {
  baseline ~ normal(0, 1);
  amplitude ~ lognormal(0, 1);
  tau ~ lognormal(2, 2);
  sigma ~ normal(0, 1);
  y ~ normal(baseline + amplitude * exp(-exp(beta * (log_t - log(tau)))), sigma);
}
