# Usage: mgcv.R FORMULA TRAIN [TEST]   Prints the predictions for TEST, or else the time of a fit.
suppressMessages(library(mgcv))
args <- commandArgs(trailingOnly = TRUE)
formula <- as.formula(args[1])
train <- read.csv(args[2], stringsAsFactors = TRUE)
if (length(args) == 3) {
  cat(predict(bam(formula, data = train), read.csv(args[3], stringsAsFactors = TRUE)))
} else {
  fit <- function() bam(formula, data = train, discrete = TRUE)
  cat(min(replicate(3, system.time(fit())[["elapsed"]])), 1)
}
