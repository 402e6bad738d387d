source("bench/peers/harness.R")

forest <- function(data) {
  to_data_frame <- function(values) as.data.frame(matrix(values, ncol = data$columns))
  x <- to_data_frame(data$x)
  loadNamespace("ranger")
  list(
    call = function() {
      ranger::ranger(
        x = x, y = factor(data$y), num.trees = 100, min.bucket = 5, probability = TRUE, oob.error = FALSE,
        num.threads = parallel::detectCores(), verbose = FALSE, seed = 1
      )
    },
    loss = function(fit) {
      probability <- predict(fit, to_data_frame(data$testX), verbose = FALSE)$predictions[, "1"]
      -mean(log(pmax(ifelse(data$testY == 1, probability, 1 - probability), .Machine$double.eps)))
    }
  )
}

main()
