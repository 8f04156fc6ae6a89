data {
  int N;
  int K;
  matrix[N, K] X;
  array[N] int site;
  array[N] int y;
}
parameters {
  real mu;
  real<lower=0> tau;
  real b;
  vector[max(site)] u;
}
model {
  mu ~ normal(0, 2);
  tau ~ normal(0, 1);
  b ~ normal(0, 1);
  u ~ normal(mu, tau);
  y ~ poisson_log_glm(X, u[site], [b]');
}
