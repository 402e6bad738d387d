source("bench/peers/harness.R")
suppressMessages(library(glmnet))

compute_unexplained_deviance <- function(fit) 1 - mean(fit$dev.ratio)

# The sparse indicator matrix is built outside the timed call.
table_path <- function(data) {
  codes <- matrix(data$codes, data$rows)
  indicators <- apply(codes, 2, function(code) Matrix::sparseMatrix(seq_along(code), code + 1, x = 1), simplify = FALSE)
  x <- do.call(cbind, c(list(Matrix::Matrix(matrix(data$x, data$rows), sparse = TRUE)), indicators))
  list(call = function() glmnet(x, data$labels, family = "binomial", alpha = 0.5, lambda = data$lambdas), loss = compute_unexplained_deviance)
}

cox_path <- function(data) {
  x <- matrix(data$x, data$rows)
  y <- survival::Surv(data$times, data$events)
  list(call = function() glmnet(x, y, family = "cox", cox.ties = "efron", alpha = 0.5, lambda = data$lambdas), loss = compute_unexplained_deviance)
}

main()
