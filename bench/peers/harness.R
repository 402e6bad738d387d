# Times one peer. An entry takes the case's data and returns list(call, loss); only call() is timed.

read_data <- function(directory) {
  data <- list()
  for (item in jsonlite::read_json(file.path(directory, "manifest.json"))) {
    storage <- if (item$type == "int32") "integer" else "double"
    data[[item$name]] <- if (item$type == "number") item$value else readBin(file.path(directory, item$name), storage, item$value)
  }
  data
}

main <- function() {
  arguments <- commandArgs(trailingOnly = TRUE)
  entry <- get(arguments[1])(read_data(arguments[2]))
  times <- c()
  while (length(times) < 5 && sum(times) < 5) {
    times <- c(times, system.time(result <- entry$call())[["elapsed"]])
  }
  seconds <- sort(times)[(length(times) + 1) %/% 2]
  cat(jsonlite::toJSON(list(seconds = seconds, loss = entry$loss(result)), auto_unbox = TRUE, digits = NA), "\n")
}
