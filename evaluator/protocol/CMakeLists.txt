# Apart from the rest of the evaluator, so that the command line needs no LibTorch.
warpmark_library(protocol PUBLIC warpmark_sandbox)
