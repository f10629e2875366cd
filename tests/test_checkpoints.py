"""The proof against transformers, checkpoints as the hub has them, and Apple's GPUs."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from importlib.resources import files
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import polars as pl
import pytest
import torch
import transformers
from builders import (
    RATE,
    TINY,
    configure,
    make,
    query,
    randomised,
    save_checkpoint,
    table,
    tones,
    write_audio,
)
from safetensors.torch import save_file

from phonoscope.analyses.landscapes import ctc
from phonoscope.engine import cache, step
from phonoscope.engine.devices import chosen_device
from phonoscope.errors import PhonoscopeError, UsageError
from phonoscope.speech.encoders import linear, pretrained, proof
from phonoscope.speech.encoders.arrow_files import read_encoding
from phonoscope.speech.encoders.checkpoints import UnloadableModelError, find_checkpoint
from phonoscope.speech.encoders.encoder import Clip
from phonoscope.speech.encoders.on_device import EncoderOnDevice
from phonoscope.speech.encoders.packed import PackedEncoder

WORD = tones("pat")
LETTERS = {"eng": "abc", "fra": "éàçxy"}
COMMIT = "a" * 40


def vocabulary(symbols):
    return {each: code for code, each in enumerate(["<pad>", "<s>", "</s>", "<unk>", *symbols])}


def save_recogniser(folder, symbols, seed=0, **config):
    torch.manual_seed(seed)
    settings = transformers.Wav2Vec2Config(vocab_size=len(vocabulary(symbols)), **TINY | config)
    model = randomised(transformers.Wav2Vec2ForCTC(settings), seed)
    model.lm_head.bias.data[:4] -= 10  # it writes only symbols
    model.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps(vocabulary(symbols)))
    return model


def save_mms(folder):
    """As on the hub: the weights hold the English adapter, which is saved last."""
    for seed, language in enumerate(["fra", "eng"]):
        large = {"do_stable_layer_norm": True, "adapter_attn_dim": 8}
        model = save_recogniser(folder, LETTERS[language], seed, **large)
        save_file(model._get_adapters(), folder / f"adapter.{language}.safetensors")
    nested = {language: vocabulary(each) for language, each in LETTERS.items()}
    (folder / "vocab.json").write_text(json.dumps(nested))
    return folder


def heard(root, name):
    return pretrained.load_pretrained(find_checkpoint(root, name), "cpu").encode([Clip(WORD)])[0]


def batch_of(model, text, monkeypatch):
    monkeypatch.setattr(ctc.SpanReader, "read", lambda *_: WORD)
    return model.batch_of(None, SimpleNamespace(path="pat.wav"), text)


@pytest.fixture
def data2vec(study, tmp_path):
    folder = save_checkpoint(tmp_path / "data2vec", "Data2VecAudio", do_stable_layer_norm=True)
    configure(study, [folder, "log-mel"])
    return study


def put_the_fault_back(patch):
    obeys = property(lambda self: self.model.config.do_stable_layer_norm)
    patch.setattr(PackedEncoder, "norm_comes_last", obeys)


def upgrade(patch):
    patch.setattr(cache, "logic_version", lambda _: "later")
    patch.setattr(step, "software_version", lambda: "later")


def test_the_data2vec_fault_stops_publication(data2vec, monkeypatch):
    put_the_fault_back(monkeypatch)
    with pytest.raises(PhonoscopeError, match="matches_transformers"):
        make(data2vec)
    assert not (data2vec / "warehouse.duckdb").exists()
    assert table(data2vec, "transformers_deviation")["deviation"].min() > proof.TOLERANCE
    faulty, baseline = table(data2vec, "models").to_dicts()
    proof.require_proof(cache.Cache(data2vec), baseline)
    with pytest.raises(PhonoscopeError, match="layer 0 is not what transformers computes"):
        proof.require_proof(cache.Cache(data2vec), faulty)


def test_activations_stored_under_the_fault_are_not_kept(data2vec, monkeypatch):
    def stored():
        paths = table(data2vec, "activations").filter(pl.col("model") != "log-mel")["path"]
        return [read_encoding(data2vec / path).layers for path in paths]

    with monkeypatch.context() as released:
        put_the_fault_back(released)
        released.setattr(proof, "TOLERANCE", np.inf)  # the release proved nothing
        wrong = stored()
    upgrade(monkeypatch)
    assert len(wrong) == 15
    assert not any(np.allclose(*both, atol=0.01) for both in zip(wrong, stored(), strict=True))


def test_the_suite_has_the_same_tolerance():
    suite = files("phonoscope.expectations") / "models" / "matches_transformers.json"
    limit = json.loads(suite.read_text())["expectations"][0]["kwargs"]["max_value"]
    assert limit == proof.TOLERANCE


def test_the_proof_is_redone_for_a_model_device_or_library_only(study, tiny_model, monkeypatch):
    loads = []

    def proofs(step="transformers_deviation"):
        loads.clear()
        make(study, step)
        return len(loads)

    load = pretrained.load_untouched
    monkeypatch.setattr(pretrained, "load_untouched", lambda *a: loads.append(1) or load(*a))
    assert (proofs(), proofs()) == (1, 0)
    write_audio(study / "recordings" / "ben" / "pin.wav", tones("pin"))
    assert (proofs(), proofs("activations")) == (0, 0)
    models = [tiny_model, f"untrained:{tiny_model}"]
    configure(study, models)
    assert proofs() == 1
    monkeypatch.setattr(proof, "hardware_of", lambda _: "another")
    configure(study, models, compute={"device": "cpu"})
    assert proofs() == 2
    upgrade(monkeypatch)
    assert proofs() == 2


def test_baselines_have_nothing_to_prove(study):
    configure(study, ["log-mel"])
    make(study)
    assert ("transformers_deviation",) not in query(study, "show tables")


def test_plain_torch_where_the_private_operators_are_missing(tiny_model, monkeypatch):
    expected = heard(tiny_model, str(tiny_model)).layers
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(linear, "prefers_onednn", linear.prefers_onednn.__wrapped__)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": "Intel Xeon"})
    assert not linear.prefers_onednn()
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": "AMD EPYC"})
    assert linear.prefers_onednn() == torch.backends.mkldnn.is_available()
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())
    np.testing.assert_allclose(heard(tiny_model, str(tiny_model)).layers, expected, atol=2e-4)


def test_mms_runs_the_language_that_is_named(tmp_path, monkeypatch):
    folder = save_mms(tmp_path / "mms")
    inputs = transformers.Wav2Vec2FeatureExtractor()(WORD, sampling_rate=RATE, return_tensors="pt")
    for language, letters in LETTERS.items():
        theirs = transformers.Wav2Vec2ForCTC.from_pretrained(folder).requires_grad_(False)
        theirs.load_adapter(language)
        output, found = (
            theirs(**inputs, output_hidden_states=True),
            heard(tmp_path, f"mms#{language}"),
        )
        np.testing.assert_allclose(found.layers, torch.cat(output.hidden_states), atol=2e-4)
        best = output.logits[0].argmax(1).unique_consecutive()
        assert found.transcription == "".join(letters[code - 4] for code in best)
    english, french = (find_checkpoint(tmp_path, f"mms#{each}") for each in LETTERS)
    assert english.revision != french.revision
    assert find_checkpoint(tmp_path, french.name, french.revision) == french
    for name in ("mms#fra", "untrained:mms#fra"):
        model = ctc.CtcModel(find_checkpoint(tmp_path, name))
        batch = batch_of(model, "éy", monkeypatch)
        assert (batch["labels"].tolist(), model(batch).isfinite()) == ([[4, 8]], True)


def test_no_language_is_chosen_silently(tmp_path, tiny_model):
    (save_mms(tmp_path / "mms") / "adapter.fra.safetensors").unlink()
    for name, message in {
        "mms": 'it has 2 languages. Name one of them, as in "mms#eng"',
        "mms#fr": "no language 'fr'. The nearest is 'fra'",
        "mms#fra": "has no adapter.fra.safetensors",
        f"{tiny_model}#fra": "no language 'fra'. There are none",
    }.items():
        with pytest.raises(UnloadableModelError, match=message):
            find_checkpoint(tmp_path, name)
    assert heard(tmp_path, "untrained:mms").transcription is None


def test_a_nested_vocabulary_of_one_language_needs_no_name(tmp_path):
    save_recogniser(tmp_path / "run#2", "abc")
    expected = heard(tmp_path, "run#2").transcription
    (tmp_path / "run#2" / "vocab.json").write_text(json.dumps({"tur": vocabulary("abc")}))
    assert heard(tmp_path, "run#2").transcription == expected != ""


def test_phones_are_set_apart_and_need_no_espeak(tmp_path, monkeypatch):
    folder, phones = tmp_path / "phones", ["t", "ʃ", "tʃ", "aɪ"]
    save_recogniser(folder, phones)
    transformers.Wav2Vec2PhonemeCTCTokenizer(folder / "vocab.json").save_pretrained(folder)
    written = heard(tmp_path, "phones").transcription.split()
    assert len(written) > 1
    assert set(written) <= set(phones)
    model = ctc.CtcModel(find_checkpoint(tmp_path, "phones"))
    batch = batch_of(model, "tʃ aɪ t ʃ", monkeypatch)
    assert (batch["labels"].tolist(), model(batch).isfinite()) == ([[6, 7, 4, 5]], True)
    assert model.transcribe(batch).split() == written
    with pytest.raises(UsageError, match=r"pat\.wav.* give transcripts in its phones"):
        batch_of(model, "child", monkeypatch)


@pytest.mark.parametrize("family", ["Wav2Vec2", "Hubert", "WavLM", "Whisper", "CTC"])
def test_a_config_that_asks_for_other_outputs(tmp_path, monkeypatch, family):
    folder, names = tmp_path / "model", ("model", "untrained:model")
    save_recogniser(folder, "ab") if family == "CTC" else save_checkpoint(folder, family)
    expected = [heard(tmp_path, name).layers for name in names]
    config = json.loads((folder / "config.json").read_text()) | {"return_dict": False}
    (folder / "config.json").write_text(json.dumps(config | {"tie_last_hidden_states": True}))
    np.testing.assert_array_equal([heard(tmp_path, name).layers for name in names], expected)
    configure(tmp_path, names)
    assert table(tmp_path, "transformers_deviation")["deviation"].max() < 1e-4
    if family == "CTC":
        model = ctc.CtcModel(find_checkpoint(tmp_path, "model"))
        assert model(batch_of(model, "ab", monkeypatch)).isfinite()


def test_a_hub_cache_gets_the_tokenizer_and_adapter_that_it_lacks(tmp_path, monkeypatch):
    remote, repository = save_mms(tmp_path / "remote"), tmp_path / "hub" / "models--lab--mms"
    lacking = shutil.ignore_patterns("vocab.json", "adapter.*")
    copy = shutil.copytree(remote, repository / "snapshots" / COMMIT, ignore=lacking)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))

    def offline(*_, **__):
        raise ConnectionError("no network")

    def online(_, file, revision):
        assert revision == COMMIT
        return shutil.copy(remote / file, copy)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: copy)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(UnloadableModelError, match=r"has no tokenizer\. Run once while online"):
        find_checkpoint(tmp_path, "lab/mms#fra")
    expected = heard(tmp_path, "remote#fra").transcription
    for download in (online, offline):
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
        assert heard(tmp_path, "lab/mms#fra").transcription == expected
    assert find_checkpoint(tmp_path, f"lab/mms@{COMMIT}#fra").revision == f"{COMMIT} language fra"


def test_threads_do_not_share_rotary_positions(tmp_path, monkeypatch):
    save_checkpoint(tmp_path / "model", "Wav2Vec2Conformer", position_embeddings_type="rotary")
    encoder = pretrained.load_pretrained(find_checkpoint(tmp_path, "model"), "cpu")
    expected = encoder.encode([Clip(WORD), Clip(WORD[:2000])])[0].layers
    stack = torch.stack  # called between noting the length and storing its positions
    monkeypatch.setattr(torch, "stack", lambda *given: time.sleep(0.2) or stack(*given))
    with ThreadPoolExecutor(2) as pool:
        for (found,) in pool.map(encoder.encode, [[Clip(WORD)]] * 2):
            np.testing.assert_allclose(found.layers, expected, atol=2e-4)


def test_mps_is_taken_only_by_name_and_by_one_thread_at_a_time(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert (chosen_device("auto"), chosen_device("mps")) == ("cpu", "mps")
    inside = []

    def encode(_):
        inside.append(1)
        time.sleep(0.05)
        return len(inside) * inside.pop()

    monkeypatch.setattr(torch, "autocast", lambda *_: nullcontext())
    encoder = EncoderOnDevice(SimpleNamespace(encode=encode), "mps", "float32")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(encoder.encode, [[]] * 4)) == [1] * 4
