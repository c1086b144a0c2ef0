"""What sampling the softmax costs, on All-CS. The sample is as small a share of its vocabulary as
the usual one is of ten times All-CS's. About 5 minutes."""

from unittest import mock

from common import ALL_CS, header, read, row

import flmopt
from flmopt.lm.neural import sampling

if __name__ == "__main__":
    train, dev = read(ALL_CS[:2])
    header("Softmax", "Dev perplexity")
    for name, whole in (("3,000 sampled words", 0), ("whole", sampling.WHOLE)):
        with mock.patch.multiple(sampling, WHOLE=whole, SAMPLE=3000):
            network = flmopt.train_network(train, dev, size=128, epochs=6)
        row(name, f"{network.perplexity(dev):.1f}")
