source("bench/peers/harness.R")
suppressMessages(library(glmnet))
doMC::registerDoMC(parallel::detectCores())

read_design <- function(data) {
  if (!is.null(data[["x"]])) return(matrix(data$x, data$rows, data$columns))
  Matrix::sparseMatrix(j = data$columnIndices, p = data$rowStarts, x = 1, dims = c(data$rows, data$columns), index1 = FALSE)
}

compute_row_losses <- function(fit, x, y, family) {
  if (family == "multinomial") return(apply(predict(fit, x, type = "response"), 3, function(probabilities) -log(probabilities[cbind(seq_along(y), y + 1)])))
  scores <- as.matrix(predict(fit, x))
  switch(family, gaussian = (y - scores)^2 / 2, binomial = log1p(exp(scores)) - y * scores, poisson = exp(scores) - y * scores)
}

compute_mean_objective <- function(fit, x, data, family) {
  standard_deviations <- sqrt(pmax(0, Matrix::colMeans(x^2) - Matrix::colMeans(x)^2))
  magnitudes <- abs(as.matrix(if (is.list(fit$beta)) do.call(rbind, fit$beta) else fit$beta)) * standard_deviations
  y <- data$y
  ridge <- (1 - data$alpha) / 2 / (if (family == "gaussian") sqrt(mean((y - mean(y))^2)) else 1)
  mean(colMeans(compute_row_losses(fit, x, y, family)) + fit$lambda * colSums(data$alpha * magnitudes + ridge * magnitudes^2))
}

create_path_entry <- function(family) function(data) {
  x <- read_design(data)
  list(
    call = function() glmnet(x, data$y, family = family, alpha = data$alpha, lambda = data$lambdas),
    loss = function(fit) compute_mean_objective(fit, x, data, family)
  )
}
path <- create_path_entry("gaussian")
logistic <- create_path_entry("binomial")
multinomial <- create_path_entry("multinomial")
poisson <- create_path_entry("poisson")

create_cv_entry <- function(family, parallel = TRUE) function(data) {
  x <- read_design(data)
  list(
    call = function() cv.glmnet(x, data$y, family = family, alpha = data$alpha, lambda = data$lambdas, foldid = data$folds, parallel = parallel),
    loss = function(fit) min(fit$cvm)
  )
}
cv <- create_cv_entry("gaussian")
cv_logistic <- create_cv_entry("binomial")
# On small data, the fork overhead exceeds the parallel speedup.
cv_serial <- create_cv_entry("gaussian", parallel = FALSE)

# Parallelizing over alphas is faster than parallelizing over each alpha's folds.
cv_grid <- function(data) {
  x <- read_design(data)
  compute_cv_error <- function(alpha) min(cv.glmnet(x, data$y, alpha = alpha, foldid = data$folds)$cvm)
  list(
    call = function() parallel::mclapply(0:100 / 100, compute_cv_error, mc.cores = parallel::detectCores()),
    loss = function(errors) min(unlist(errors))
  )
}

main()
