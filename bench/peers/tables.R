source("bench/peers/harness.R")

# The text columns are absorbed, which is fixest's fastest way, and gives their levels no standard errors.
table_ols <- function(data) {
  x <- as.data.frame(matrix(data$x, data$rows))
  codes <- as.data.frame(matrix(data$codes, data$rows))
  names(codes) <- paste0("c", seq_along(codes))
  table <- cbind(x, codes, y = data$y)
  formula <- as.formula(paste("y ~", paste(names(x), collapse = "+"), "|", paste(names(codes), collapse = "+")))
  fixest::setFixest_nthreads(parallel::detectCores())
  list(call = function() fixest::feols(formula, table, vcov = "iid"), loss = function(fit) mean(residuals(fit)^2))
}

main()
