source("bench/peers/harness.R")

group_path <- function(data) {
  x <- matrix(data$x, data$rows)
  list(
    call = function() grpreg::grpreg(x, data$y, data$groups, lambda = data$lambdas, max.iter = 1e6),
    loss = function(fit) mean(fit$deviance) / sum((data$y - mean(data$y))^2)
  )
}

main()
