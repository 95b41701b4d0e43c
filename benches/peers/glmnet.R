# Usage: glmnet.R path|kfold FILE ROWS ALPHA...   Prints the best time, then the coefficients.
suppressMessages(library(glmnet))
args <- commandArgs(trailingOnly = TRUE)
n <- as.integer(args[3])
table <- matrix(readBin(args[2], "double", file.size(args[2]) / 8), nrow = n)
x <- table[, -ncol(table)]
y <- table[, ncol(table)]

# glmnet's lambda is alpha * sd(y) / n, from the largest down.
lambda <- rev(as.numeric(args[-(1:3)])) * sqrt(mean((y - mean(y))^2)) / n
path <- function() glmnet(x, y, alpha = 0, lambda = lambda, standardize = FALSE)
# A training set has 4/5 of the rows, so the same alpha is 5/4 of the lambda.
kfold <- function() {
  folds <- sort(rep(1:5, length.out = n))
  cv.glmnet(x, y, alpha = 0, lambda = lambda * 5 / 4, standardize = FALSE, foldid = folds)
}

job <- get(args[1])
seconds <- min(replicate(3, system.time(job())[["elapsed"]]))
columns <- if (args[1] == "path") rev(seq_along(lambda)) else which.min(kfold()$cvm)
cat(format(c(seconds, as.matrix(path()$beta)[, columns]), digits = 17))
