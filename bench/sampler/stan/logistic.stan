data {
  int N;
  int K;
  matrix[N, K] X;
  array[N] int y;
}
parameters {
  real a;
  vector[K] beta;
}
model {
  a ~ normal(0, 5);
  beta ~ normal(0, 2.5);
  y ~ bernoulli_logit_glm(X, a, beta);
}
