# Writes the R packages' tables of the boosting study as CSV files, with the target in the last column.
output_directory <- commandArgs(trailingOnly = TRUE)[1]
write_table <- function(name, package, target, dropped_columns = NULL) {
  frame <- as.data.frame(get(data(list = name, package = package)))
  frame <- frame[!is.na(frame[[target]]), c(setdiff(names(frame), c(target, dropped_columns)), target)]
  for (column in names(frame)) if (is.factor(frame[[column]])) frame[[column]] <- sub("^([0-9])", "level \\1", frame[[column]])
  write.csv(frame, file.path(output_directory, paste0(name, ".csv")), row.names = FALSE, na = "")
}
write_table("Boston", "MASS", "medv")
write_table("biopsy", "MASS", "class", "ID")
write_table("Salaries", "carData", "salary")
write_table("Mroz", "carData", "lfp", "lwg")
write_table("SLID", "carData", "wages")
write_table("Arrests", "carData", "released")
write_table("Wells", "carData", "switch")
write_table("InstEval", "lme4", "y")
write_table("VerbAgg", "lme4", "r2", "resp")
write_table("quakes", "datasets", "mag")
