"""The networks, their training loop and their explanations."""

import numpy as np
import onnxruntime
import pytest
import torch
from captum.attr import IntegratedGradients
from skimage import data, transform

from biomux.sdk import Examples, NotConfigured, State, Training, unit
from biomux.sdk.recipes import Stage
from biomux_plugins.recipes.explaining import integrated_gradients
from biomux_plugins.recipes.networks import efficientnet
from biomux_plugins.recipes.networks.cross_attention import Transformer
from biomux_plugins.recipes.networks.grff import GrffNetwork
from biomux_plugins.recipes.networks.learning import exported, tensor, trained, triplet_loss
from biomux_plugins.recipes.parts.fusion.networks import CrossAttention, Grff
from biomux_plugins.recipes.parts.learners.encoders import NoiseSuppression
from tests.plugins.recipes.test_descriptors import texture
from tests.shared import require

IMAGENET_CATS = range(281, 286)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def served(graph):
    session = onnxruntime.InferenceSession(graph)
    names = [each.name for each in session.get_inputs()]
    return State(models={"network": lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))})


def test_integrated_gradients_are_captums_and_add_up_to_the_score_difference():
    tokens = {"iris": torch.randn(1, 4, 8), "fingerprint": torch.randn(1, 4, 8)}
    network = Transformer(CrossAttention(), list(tokens.values()))
    for weights in network.layers.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    embedding = network(*tokens.values()).detach()
    reference = torch.as_tensor(unit(embedding + embedding.std() * torch.randn_like(embedding)))

    def similarity(*traits):
        return network(*traits) @ reference / embedding.norm()

    values = {name: each[0].numpy() for name, each in tokens.items()}
    stages = [Stage(CrossAttention(), served(exported(network, *values.values())))]
    ours = np.array(list(integrated_gradients(stages, values, reference.numpy(), 4).values()))
    theirs = IntegratedGradients(similarity).attribute(tuple(tokens.values()), n_steps=100)
    np.testing.assert_allclose(ours, torch.cat(theirs).sum(dim=2), atol=1e-3)
    gain = similarity(*tokens.values()) - similarity(*map(torch.zeros_like, tokens.values()))
    assert ours.sum() == pytest.approx(gain.item(), abs=2e-3) and gain > 0.3


def test_grff_follows_the_papers_equations_and_survives_export():
    traits = {name: torch.randn(5, 6) for name in ("finger_vein", "palmprint", "iris")}
    network, inputs = GrffNetwork(Grff(order=0.4), traits), list(traits.values())
    vein, palm, iris = (each * network.scale for each in inputs)
    steps = torch.stack([torch.cat([vein, 0 * palm], 1), torch.cat([0 * vein, palm], 1)])
    k1 = network.lstm(steps)[0][-1] * network.normalise(network.s1(torch.cat([vein, palm], 1)))
    k2 = network.s2(network.gru(iris[None])[0][-1]) * k1
    state = served(exported(network, *(each[0].numpy() for each in inputs)))
    (k3,) = state.models["network"](*(each.numpy() for each in inputs))
    np.testing.assert_allclose(k3, (0.4 * k1 + 0.4 * k2 / 2).detach(), atol=1e-5)


def test_the_triplet_loss_is_torchs():
    points, labels = torch.nn.functional.normalize(torch.randn(3, 5)), torch.tensor([0, 0, 1])
    theirs = torch.nn.TripletMarginWithDistanceLoss(
        distance_function=lambda a, b: (a - b).square().sum(1), margin=4.1
    )
    assert triplet_loss(points, labels, 4.1) == pytest.approx(
        theirs(points[:2], points[[1, 0]], points[[2, 2]])
    )


def test_the_denoiser_brings_a_new_picture_nearer_to_its_clean_self(tmp_path):
    examples = Examples([texture(seed, 2) for seed in range(8)], np.arange(8))
    state = served(NoiseSuppression().fit(examples, Training(0, tmp_path / "saved")).graphs["network"])
    clean = texture(9, 2)
    noisy = clean + np.random.default_rng(0).normal(0, 0.4, clean.shape)
    assert np.std(NoiseSuppression().apply(noisy, state) - clean) < 0.6 * np.std(noisy - clean)


def test_training_that_is_interrupted_ends_as_an_unbroken_run_does(tmp_path):
    def run(name, epochs_until_interrupted):
        left = iter(range(epochs_until_interrupted))

        def losses(network, random):
            if next(left, None) is None:
                raise KeyboardInterrupt
            inputs = tensor(random.normal(size=(8, 3)).astype(np.float32))
            yield (network(inputs) - torch.rand_like(inputs[:, :1])).square().mean()

        return trained(
            lambda: torch.nn.Linear(3, 1), losses, Training(0, tmp_path / name), epochs=6, rate=0.1
        )

    with pytest.raises(KeyboardInterrupt):
        run("broken", 4)
    assert torch.equal(run("broken", 2)[0].weight, run("whole", 6)[0].weight)


def test_the_rebuilt_efficientnet_knows_a_cat():
    try:
        weights = efficientnet.pretrained("")
    except NotConfigured:
        require(False, "EfficientNetV2-S from the Hugging Face hub")
    grey = transform.resize(data.chelsea().mean(axis=2), (224, 320)) / 127.5 - 1
    with torch.no_grad():
        features = efficientnet.layers(weights)(torch.as_tensor(grey[None], dtype=torch.float32))
    chances = (features @ weights["classifier.weight"].T + weights["classifier.bias"]).softmax(dim=1)[0]
    assert chances[list(IMAGENET_CATS)].sum() > 0.6


def test_missing_weights_are_named(tmp_path):
    with pytest.raises(NotConfigured, match=r"absent.*option `weights`"):
        efficientnet.pretrained(str(tmp_path / "absent"))
