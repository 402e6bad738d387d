source("bench/peers/harness.R")

cox <- function(data) {
  x <- matrix(data$x, data$rows)
  response <- survival::Surv(data$times, data$events)
  list(call = function() survival::coxph(response ~ x), loss = function(fit) -fit$loglik[2])
}

main()
