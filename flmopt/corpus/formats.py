"""The names of the formats, apart from their readers, so that help need not import those."""

TAGGED = ("factored", "conllu")
CORPORA = ("auto", "plain", *TAGGED)
DOCUMENTS = ("auto", "plain", "jsonl", "csv", "tsv", *TAGGED)
WITH_IDS = ("kaldi", "trn")
TRANSCRIPTS = ("plain", *WITH_IDS)
