"""The adapters, in the beam searches of the real libraries."""

import math
import multiprocessing
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.special import log_softmax
from test_document_context import UNIGRAM
from test_tuned import mixture

import flmopt
from flmopt.decoding.beam import BeamModel
from flmopt.lm.components.document_cache import DocumentCache
from flmopt.lm.mixer import Mixer

TEXT = ["the cat sat", "the cat ran", "a hat sat", "a hat fell", "the cat fell"] * 4
CORPUS = flmopt.make_corpus([line.split() for line in TEXT])
LABELS = ["", " ", *"ACEFHLNRSTZ"]


@pytest.fixture(scope="module")
def model():
    return flmopt.train(flmopt.ngram(3, "wbdiscount"), CORPUS)


def emissions(text):
    """Clear speech, in which ? is a letter that sounds a little more like H than like C."""
    logits = np.full((2 * len(text), len(LABELS)), -30.0)
    logits[1::2, 0] = 0
    for frame, letter in zip(logits[::2], text, strict=True):
        for own, logit in {"H": 0, "C": -0.2}.items() if letter == "?" else [(letter, 0)]:
            frame[LABELS.index(own)] = logit
    return log_softmax(logits, axis=1).astype(np.float32)


def bulk(model, text):
    return model.score(flmopt.make_corpus([text.split()]), True, open=True).logprob


@pytest.mark.parametrize(
    ("heard", "text"),
    [("THE ?AT SAT", "THE CAT SAT"), ("A ?AT SAT ", "A HAT SAT"), ("THE ZELT RAN", "THE ZELT RAN")],
)
def test_pyctcdecode_ranks_by_the_models_own_score(model, heard, text):
    pytest.importorskip("pyctcdecode")
    decoder = flmopt.pyctcdecode_decoder(model, LABELS)
    decoder.reset_params(alpha=0.3, beta=1.0, doubt=6.0)
    assert decoder.language_model.doubt == 6.0
    found, _, _, acoustic, total = decoder.decode_beams(emissions(heard))[0]
    assert found == text
    assert total - acoustic == pytest.approx(0.3 * math.log(10) * bulk(model, text.lower()) + 3)


def test_batches_do_not_change_what_pyctcdecode_finds(model):
    pyctcdecode = pytest.importorskip("pyctcdecode")
    decoder, scores = flmopt.pyctcdecode_decoder(model, LABELS), emissions("?AT ?AT ?ELT SAT")
    plain = pyctcdecode.BeamSearchDecoderCTC(decoder._alphabet, decoder.language_model)
    expected = {beam[0]: beam[-1] for beam in plain.decode_beams(scores)}
    assert len(expected) > 3
    assert {beam[0]: beam[-1] for beam in decoder.decode_beams(scores)} == pytest.approx(expected)


def test_pyctcdecode_in_a_pool_of_processes(model):
    pytest.importorskip("pyctcdecode")
    decoder = flmopt.pyctcdecode_decoder(model, LABELS)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert decoder.decode_batch(pool, [emissions("THE ?AT SAT")]) == ["THE CAT SAT"]


def test_pyctcdecode_uses_the_chosen_earlier_utterances():
    pyctcdecode = pytest.importorskip("pyctcdecode")
    from flmopt.decoding.pyctc import PyctcdecodeLM

    text = flmopt.make_corpus([["cat", "hat"], *([f"w{n}"] for n in range(3000))])
    lm = PyctcdecodeLM(
        flmopt.train(mixture([UNIGRAM], Mixer((), (DocumentCache(),))), text), LABELS
    )
    decoder = pyctcdecode.BeamSearchDecoderCTC(pyctcdecode.Alphabet.build_alphabet(LABELS), lm)
    lm.remember("CAT")
    assert decoder.decode(emissions("?AT")) == "CAT"
    lm.forget()
    assert decoder.decode(emissions("?AT")) == "HAT"


def test_flashlight_ranks_by_the_models_own_score(model):
    library = pytest.importorskip("flashlight.lib.text.decoder")
    from flmopt.decoding.flashlight import FlashlightLM

    words = [*(word.upper() for word in model.vocabulary[1:]), "ZELT", "<unk>"]
    lm, trie = FlashlightLM(model, words), library.Trie(len(LABELS), 1)
    for number, word in enumerate(words[:-1]):
        trie.insert([*map(LABELS.index, word), 1], number, lm.score(lm.start(False), number)[1])
    trie.smear(library.SmearingMode.MAX)
    rest = -np.inf, 0, False, library.CriterionType.CTC
    options = library.LexiconDecoderOptions(20, len(LABELS), 25, 1.0, 0, *rest)
    decoder = library.LexiconDecoder(options, trie, lm, 1, 0, len(words) - 1, [], False)
    for heard, text in ("THE ?AT SAT ", "the cat sat"), ("A ?AT ZELT ", "a hat zelt"):
        scores = emissions(heard)
        best = decoder.decode(scores.ctypes.data, *scores.shape)[0]
        assert " ".join(words[i] for i in best.words if i >= 0) == text.upper()
        assert best.lmScore == pytest.approx(bulk(model, text), rel=1e-5)


def test_an_unknown_word_costs_the_same_without_its_state(model):
    for own in (model, flmopt.load(Path(__file__).parent / "stored/raw-model.npz")):
        beam = BeamModel(own, LABELS)
        state = beam.step(beam.context, known := own.vocabulary[-1])[1]
        assert beam.unknown_form(known) is None
        for word in ("ZELT", "ZE\u0301LT"):
            assert beam.spelled(state, beam.unknown_form(word)) == beam.step(state, word)[0]


def test_no_word_is_free(model):
    beam = BeamModel(model, LABELS)
    likely = beam.step(beam.context, "THE")[0]
    assert all(beam.step(beam.context, word)[0] < likely for word in ("?!", "<unk>", "</s>", "W-"))


def test_sentences_score_as_in_kenlm(model, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    flmopt.write_arpa(model, tmp_path / "m.arpa")
    peer, scorer = kenlm.Model(str(tmp_path / "m.arpa")), flmopt.SentenceScorer(model, open=False)
    for text in ("the cat sat", "hat the fell fell", ""):
        for ends in ((True, True), (True, False), (False, True), (False, False)):
            assert scorer.score(text, *ends) == pytest.approx(peer.score(text, *ends), abs=1e-4)
        assert scorer.perplexity(text) == pytest.approx(peer.perplexity(text), rel=1e-4)
    assert "cat" in scorer
    assert "zelt" not in scorer


def test_a_sentence_with_an_unknown_word(model):
    assert flmopt.SentenceScorer(model).score("a zelt") == pytest.approx(bulk(model, "a zelt"))


def test_the_example_from_audio_to_text(model, tmp_path, monkeypatch, capsys):
    """A stand-in takes the place of wav2vec2, which is too large to download here."""
    pytest.importorskip("pyctcdecode")

    def processor(audio, sampling_rate, return_tensors):
        assert (sampling_rate, len(audio)) == (16000, 800)
        return {"input_values": audio}

    def network(input_values):
        scores = SimpleNamespace(numpy=lambda: emissions("THE ?AT SAT"))
        return SimpleNamespace(logits=[SimpleNamespace(detach=lambda: scores)])

    tokens = ["<pad>", "|", *LABELS[2:]]
    processor.tokenizer = SimpleNamespace(get_vocab=lambda: {x: tokens.index(x) for x in tokens})
    transformers = SimpleNamespace(
        Wav2Vec2Processor=SimpleNamespace(from_pretrained=lambda name: processor),
        Wav2Vec2ForCTC=SimpleNamespace(from_pretrained=lambda name: network),
    )
    monkeypatch.setitem(sys.modules, "transformers", transformers)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()
    model.save("run/model.npz")
    wavfile.write("speech.wav", 16000, np.zeros(800, np.int16))
    page = (Path(__file__).parents[1] / "docs/recogniser.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    assert capsys.readouterr().out == "THE CAT SAT\n"
