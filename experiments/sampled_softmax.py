"""What the size of the softmax's sample costs and saves, on All-CS. About five minutes."""

from common import ALL_CS, header, read, row, timed

import flmopt

if __name__ == "__main__":
    train, dev = read(ALL_CS[:2])
    header("Sample", "Dev perplexity", "Seconds")
    for name, size in (("256", 256), ("2,000", 2000), ("the whole vocabulary", 10**6)):
        network, seconds = timed(flmopt.train_network, train, dev, sample=size, epochs=2)
        row(name, f"{network.perplexity(dev):.1f}", f"{seconds:.0f}")
