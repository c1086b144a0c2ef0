import flmopt
