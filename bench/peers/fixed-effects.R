source("bench/peers/harness.R")

fixed_effects <- function(data) {
  x <- as.data.frame(matrix(data$x, data$rows))
  table <- cbind(x, y = data$y, unit = data$units, day = data$days)
  formula <- as.formula(paste("y ~", paste(names(x), collapse = "+"), "| unit + day"))
  fixest::setFixest_nthreads(parallel::detectCores())
  list(call = function() fixest::feols(formula, table, vcov = ~unit), loss = function(fit) sum(fixest::se(fit)))
}

main()
