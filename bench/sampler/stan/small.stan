data {
  int N;
  vector[N] substrate;
  vector[N] rate;
}
parameters {
  real<lower=0> vmax;
  real<lower=0> km;
  real<lower=0> sigma;
}
model {
  vmax ~ lognormal(2, 1);
  km ~ lognormal(0, 1);
  sigma ~ normal(0, 2);
  rate ~ normal(vmax * substrate ./ (km + substrate), sigma);
}
