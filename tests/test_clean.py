import json
import random
import unicodedata
from itertools import islice

import pytest

from flmopt.corpus import markup
from flmopt.corpus.clean import Cleaning, read_spelling
from flmopt.corpus.clean_arrays import cleaned_texts
from flmopt.corpus.sentences import split_sentences
from flmopt.errors import CorpusError, ModelError


def cleaned(text, **options):
    cleaning = Cleaning(**options)
    return "\n".join(" ".join(map(cleaning.fold, words)) for words in cleaning.sentences(text))


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("यह Blog है। पढ़िए| Share करें॥ Ok? Yes! Go.", "यह blog है\nपढ़िए\nshare करें\nok\nyes\ngo"),
        ("अच्छा है।अब चलो.फिर आना", "अच्छा है\nअब चलो\nफिर आना"),
        ("Dr. A. Rao paid Rs. 3.5 at 10:30 a.m. today.", "dr a rao paid rs 3.5 at 10:30 a.m today"),
        ("डॉ. ए.पी.जे. कलाम आए. वह आई. फिर", "डॉ ए.पी.जे कलाम आए\nवह आई\nफिर"),
        ("1. No. 5 said no. Then 1,00,000.", "1 no 5 said no\nthen 1,00,000"),
        ("C++, C#, Node.js, e-mail, don’t #Tag 😀", "c++ c# node.js e-mail don't tag"),
        ("Facebookपर filesों 21वीं दु:ख", "facebook पर filesों 21वीं दुःख"),
        ("İSTANBUL'da Straße ＡＢＣ ﬁle", "istanbul'da straße abc file"),
        ("देखें https://a.example/x?q=1|yes. (www.b.example) c.com।", "देखें <url>\nyes\n<url> <url>"),
        ("Mail A.b+c@d.co.in, or @ravi_k. 5 @ 10", "mail <email> or <handle>\n5 10"),
        ("+91 98765 43210, 9876543210 या 011-23456789", "<phone> <phone> या <phone>"),
        ("(555) 123-4567 not 2019-2020 or 01-02-2020", "<phone> not 2019-2020 or 01-02-2020"),
        ("<s> a <UNK> <url> </s> <s> b </s>", "a <unk> <url>\nb"),
        ('a &amp; <a href="x">b</a><br/>c', "a b\nc"),
        ("a\n```c\nloop forever\n```\nb <pre>x\ny</pre> c\nint n = 0;\nso;", "a\nb\nc\nso"),
        ("a ```\nnever closed", "a\nnever closed"),
        ("98765, 43210-Z", "<phone> z"),
        ("null nan NA", "null nan na"),
        ("... !", ""),
        ("我们开meeting讨论。好的，3个plan", "我 们 开 meeting 讨 论\n好 的 3 个 plan"),
        ("看http://a.com/x，问 @张三 或a@b.com吧", "看 <url> 问 <handle> 或 <email> 吧"),
        ("电话13812345678或+86 138 1234 5678", "电 话 <phone> 或 <phone>"),
        ("ｶﾞｲﾄﾞをよむ ฉันไปoffice", "ガ イ ド を よ む ฉัน ไป office"),
        ("schoolக்கு marketএ الmeeting school-ல 2ஆம்", "school க்கு market এ ال meeting school ல 2ஆம்"),
        ("അവന്\u200d അവൻ അവന്", "അവൻ അവൻ അവന്"),
        ("ප්\u200dරශ්නය می\u200cروم می\u200c جمـــيل", "ප්\u200dරශ්නය می\u200cروم می جميل"),
        ("ทำ ท\u0e4d\u0e32 ㅋㅋ", "ทำ ทำ ㅋㅋ"),
        ("श्री. जोशी आले. ডা. সেন খুলেছেন।", "श्री जोशी आले\nডা সেন খুলেছেন"),
        ("ठीक है जी. कल आना. डॉ. जी. एस. राव", "ठीक है जी\nकल आना\nडॉ जी एस राव"),
        ("sab theek h. kal aana. So do I. See p. 5", "sab theek h\nkal aana\nso do i\nsee p 5"),
        ("ሰላም ነው። ደህና ነኝ።", "ሰላም ነው\nደህና ነኝ"),
        ("return flights only;\nreturn 0;\nusing the card;", "return flights only\nusing the card"),
        ("chalo.in a.co.in b.in/x", "chalo\nin <url> <url>"),
        ('<I was> <b and c> <i class="x">d</i>', "i was b and c d"),
        ("\x1b[32mgreen\x1b[0m words", "green words"),
    ],
)
def test_known_cases(raw, expected):
    assert cleaned(raw) == expected


@pytest.mark.parametrize(
    "forms",
    [
        ["\u095bरा", "ज\u093cरा", "ज\u093c\u093cरा"],
        ["ज\u093cा", "जा\u093c"],
        ["क्या", "क्\u200dया", "क्\u200cया", "क्\u200bया", "\ufeffक्या"],
        ["और", "अ\u094cर", "अ\u093e\u0948र"],
        ["में", "म\u0902\u0947"],
        ["café", unicodedata.normalize("NFD", "café"), "ca\u00adfé"],
    ],
)
def test_forms_of_a_word_become_one(forms):
    assert {cleaned(form) for form in forms} == {unicodedata.normalize("NFC", forms[0])}


def test_options():
    assert cleaned('He said "Go." "No"', keep_case=True, keep_punctuation=True) == (
        'He said " Go . "\n" No "'
    )
    assert cleaned("a. b c", keep_lines=True, max_words=2) == "a b c"
    assert cleaned("a b c d e", max_words=2) == "a b\nc d\ne"
    assert cleaned("```\nx = y;\n```", keep_code=True) == "x y"
    assert cleaned("我们明天开会plan", unspaced="words") == "我们 明天 开会 plan"
    assert cleaned("我们 明天开会plan", unspaced="keep") == "我们 明天开会 plan"
    assert Cleaning().tokens("Ab. Cd। f(x);") == ["Ab", "Cd", "f", "x"]


def test_a_stray_fence_hides_nothing():
    lines = ["```", *["prose"] * (markup.MAX_CODE_LINES + 1), "```"]
    assert list(markup.without_code(lines, 2)) == lines


def test_raw_sentences_stay_as_written():
    sentences = ["Dr. Rao का 2.5 GB, a.com पर!", '"क्\u200dया है?"', "हाँ|", "Ok"]
    assert split_sentences(" ".join(sentences) + "\n\nNext") == [*sentences, "Next"]


PIECES = [
    *"aZİIıßé19०.,:/-_'’\"()@#+|।?!<>&;=`ािं़्ेअकदु\u200d\u0301ﬁ²😀",
    *[" "] * 12,
    *["Dr", "No", "है", "com", "js", "www.", "http://", "<url>", "<unk>", "</s>", "<br>", "&amp;"],
    *["98765", "43210", "011", "+91", "U.S", "के", "\n"],
    *["我", "。", "க்", "می", "\u200c", "ന്", "h", "जी", "in"],
]


@pytest.mark.parametrize("options", [{}, {"keep_case": True}, {"keep_punctuation": True}])
def test_clean_text_cleans_to_itself(options):
    rng = random.Random(0)
    for _ in range(3000):
        once = cleaned("".join(rng.choices(PIECES, k=rng.randint(1, 12))), **options)
        assert cleaned(once, **options) == once


@pytest.mark.parametrize("options", [{}, {"keep_lines": True}, {"max_words": 2}])
def test_arrays_give_the_same_sentences(options):
    rng, cleaning = random.Random(2), Cleaning(**options)
    pieces = [*PIECES, *[".", ". ", " . "] * 3, "98765, 43210 "]
    lines = "\n".join("".join(rng.choices(pieces, k=rng.randrange(14))) for _ in range(3000))
    found = []
    for words, ids, lengths in cleaned_texts(cleaning, lines.split("\n"), 2000):
        tokens = map(words.__getitem__, ids)
        found += [list(islice(tokens, length)) for length in lengths]
    assert found == cleaning.sentences(unicodedata.normalize("NFC", lines))


def test_later_words_change_no_earlier_token():
    rng, cleaning = random.Random(1), Cleaning(max_words=5)
    words = ["Dr.", "है।", "ok.", "Blog", "में", "a.com", "3.5", "so,"]
    for _ in range(300):
        start = " ".join(rng.choices(words, k=9))
        *whole, last = cleaning.sentences(start)
        longer = cleaning.sentences(" ".join([start, *rng.choices(words, k=4)]))
        assert longer[: len(whole)] == whole
        assert longer[len(whole)][: len(last)] == last


def test_spelling_map(write):
    pairs = read_spelling(write("\ufeff# note\r\nPulis\tpolice\r\n\r\npolice, पुलिस\r\n"))
    assert cleaned("PULIS Police पुलिस", spelling=pairs) == "पुलिस पुलिस पुलिस"
    with pytest.raises(CorpusError, match=r"file.txt:2: .* two words"):
        read_spelling(write("a b\nc\n"))


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ((("a", "b"), ("B", "a")), "back to it"),
        ((("a", "b"), ("A", "c")), "both"),
        ((("a", "b c"),), "not one word"),
        ((("<url>", "b"),), "not one word"),
    ],
)
def test_a_faulty_map_is_refused(pairs, message):
    with pytest.raises(CorpusError, match=message):
        Cleaning(spelling=pairs)


def test_rules_are_stored():
    cleaning = Cleaning(keep_code=True, max_words=7, spelling=(("police", "पुलिस"),))
    stored = json.loads(json.dumps(cleaning.to_json()))
    assert Cleaning.from_json(stored) == cleaning
    for damage in ({"version": 3}, {"spelling": [[1, 2]]}, {"max_words": "x"}, {"new": 1}):
        with pytest.raises(ModelError):
            Cleaning.from_json(stored | damage)
