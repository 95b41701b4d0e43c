# Usage: lme4.R write|fit FILE   Writes InstEval, or fits it. Prints the time, then an answer.
suppressMessages(library(lme4))
args <- commandArgs(trailingOnly = TRUE)
if (args[1] == "write") {
  write.csv(InstEval[c("s", "d", "service", "dept", "y")], args[2], row.names = FALSE)
  cat(0, 0)
} else {
  fit <- function() lmer(y ~ service + (1 | s) + (1 | d) + (1 | dept), InstEval,
                         control = lmerControl(calc.derivs = FALSE))
  cat(min(replicate(2, system.time(fit())[["elapsed"]])), 1)
}
