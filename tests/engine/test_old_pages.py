from tests.commands.conftest import linux_wheels


def test_a_pin_that_the_catalogue_rules_out_for_the_gpu_is_refused_again_with_no_request(
    torchpin, project, torch, monkeypatch
):
    monkeypatch.setattr("torchpin.index.simple.client.FRESH_SECONDS", 600)
    torch.add("torchaudio", "2.0.1", ["torch==2.0.0"], tags=linux_wheels(10))
    project("torchaudio==2.0.1")
    words = "advise", "--gpu", "RTX 5090", "--torch-index", "builtin", "--format", "json"
    first = torchpin(*words).json
    torch.requests.clear()
    assert torchpin(*words).json == first
    assert (first["status"], torch.paths) == ("unresolvable", [])
