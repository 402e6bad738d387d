source("bench/peers/harness.R")

read_features <- function(data) matrix(data$x, data$rows)

ols <- function(data) {
  x <- read_features(data)
  list(call = function() coef(summary(lm(data$y ~ x))), loss = function(terms) sum(terms[, 2]))
}

robust <- function(data) {
  x <- read_features(data)
  loadNamespace("sandwich")
  list(call = function() sandwich::vcovHC(lm(data$y ~ x)), loss = function(covariance) sum(sqrt(diag(covariance))))
}

# One call of lm.influence serves all measures, which is faster than influence.measures.
row_influence <- function(data) {
  x <- read_features(data)
  fit <- lm(data$y ~ x)
  call <- function() {
    measures <- lm.influence(fit)
    list(rstandard(fit, measures), rstudent(fit, measures), dffits(fit, measures), dfbetas(fit, measures), cooks = cooks.distance(fit, measures))
  }
  list(call = call, loss = function(result) sum(result$cooks))
}

subsets <- function(data, method = "exhaustive") {
  x <- read_features(data)
  loadNamespace("leaps")
  list(call = function() summary(leaps::regsubsets(x, data$y, nvmax = ncol(x), method = method)), loss = function(result) sum(result$rss))
}

forward <- function(data) subsets(data, "forward")

pcr <- function(data) {
  x <- read_features(data)
  y <- data$y
  segments <- unname(split(seq_along(y), (seq_along(y) - 1) %% 10))
  # OpenBLAS uses both cores already. Set PLS_WORKERS=2 and OPENBLAS_NUM_THREADS=1 to give each a fold instead.
  pls::pls.options(parallel = as.integer(Sys.getenv("PLS_WORKERS", "1")))
  list(call = function() pls::pcr(y ~ x, ncomp = 100, scale = TRUE, validation = "CV", segments = segments),
       loss = function(fit) min(fit$validation$PRESS) / length(y))
}

lars <- function(data) {
  x <- read_features(data)
  loadNamespace("lars")
  list(call = function() lars::lars(x, data$y, use.Gram = nrow(x) > ncol(x)), loss = function(fit) sum(fit$lambda) / sqrt(nrow(x)))
}

vif <- function(data) {
  x <- read_features(data)
  list(call = function() diag(solve(cor(x))), loss = sum)
}

box_cox <- function(data) {
  x <- read_features(data)
  y <- data$y
  loadNamespace("MASS")
  list(call = function() MASS::boxcox(lm(y ~ x, y = TRUE), plotit = FALSE), loss = function(profile) max(profile$y))
}

main()
