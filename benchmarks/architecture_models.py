"""Small configurations of well-known architectures, with random weights.

Each has one example, with a batch of one, and inputs unlike it. See pretrained_models.py for what
to install.
"""

import functools

import torch
import transformers as hf
from pretrained_models import Pretrained, vision_library
from torch import nn

TEXT = {"vocab_size": 50, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
LAYER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
BLOCK = {**LAYER, "intermediate_size": 24, "initializer_range": 0.2}
TWO_SIDES = {
    f"{side}_{key}": value
    for side in ("encoder", "decoder")
    for key, value in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 24))
}
# Batch, height and width. Those that a module does not take are left out.
PICTURES = [(1, 32, 32), (2, 32, 32), (5, 32, 32), (1, 64, 96), (2, 45, 51), (1, 8, 8), (1, 1, 1)]
TEXTS = [(1, 1), (1, 2), (1, 19), (2, 1), (2, 7), (5, 11)]


def picture(name, batch=1, height=32, width=32):
    return {name: torch.randn(batch, 3, height, width)}


def text(has_decoder, batch=1, length=6):
    """Each row is padded more than the one before."""
    mask = torch.arange(length) < (length - 2 * torch.arange(batch)[:, None]).clamp(min=1)
    inputs = {"input_ids": torch.randint(3, 50, mask.shape) * mask, "attention_mask": mask.long()}
    target = {"decoder_input_ids": torch.randint(3, 50, (batch, length // 2 + 1))}
    return inputs | target if has_decoder else inputs


def sound(batch=1, length=400):
    return {"input_values": torch.randn(batch, length)}


def case(make, inputs, sizes):
    def load(_):
        torch.manual_seed(0)
        module = make()
        # Without statistics of their own, batch norms leave deep outputs all but constant.
        norms = [each for each in module.modules() if isinstance(each, nn.BatchNorm2d)]
        module.eval()
        for each in norms:
            each.train().momentum = 1.0
        if norms:
            module(**inputs(8))
        return module.eval()

    def unseen(_):
        return {"x".join(map(str, each)): inputs(*each) for each in sizes}

    return Pretrained("", load, lambda _: inputs(), unseen)


def of_pictures(make, name="x"):
    return case(make, functools.partial(picture, name), PICTURES)


def timm(name, **options):
    return of_pictures(lambda: vision_library("timm").create_model(name, num_classes=9, **options))


def torchvision(make):
    return of_pictures(lambda: make(vision_library("torchvision").models))


def transformer(name, **options):
    kind = getattr(hf, name)
    return kind(kind.config_class(**options))


def of_texts(name, has_decoder=False, **options):
    make = functools.partial(transformer, name, **TEXT, **options)
    return case(make, functools.partial(text, has_decoder), TEXTS)


def of_pixels(name, **options):
    return of_pictures(functools.partial(transformer, name, **options), "pixel_values")


class Detector(nn.Module):
    """DETR, with the post-processing that keeps the boxes above a score."""

    def __init__(self):
        super().__init__()
        stages = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]}
        backbone = hf.ResNetConfig(**stages, layer_type="basic", out_features=["stage2"])
        sizes = {"d_model": 16, "num_queries": 6, "num_labels": 4, "init_std": 0.3, **TWO_SIDES}
        self.detr = transformer("DetrForObjectDetection", backbone_config=backbone, **sizes)
        self.processor = hf.DetrImageProcessor()

    def forward(self, pixel_values):
        sizes = torch.full((pixel_values.shape[0], 2), 100)
        outputs = self.detr(pixel_values)
        return self.processor.post_process_object_detection(outputs, 0.1, sizes)[0]


ARCHITECTURES = {
    "timm_resnet": timm("test_resnet"),
    "timm_efficientnet": timm("test_efficientnet"),
    "timm_convnext": timm("test_convnext"),
    "timm_nfnet": timm("test_nfnet"),
    "timm_mambaout": timm("test_mambaout"),
    "timm_vit": timm("test_vit", img_size=32, depth=1),
    "timm_poolformer": of_pictures(
        lambda: vision_library("timm").models.MetaFormer(depths=(1, 1), dims=(8, 16), num_classes=9)
    ),
    "timm_deit": timm("deit_tiny_distilled_patch16_224", img_size=32, depth=1, embed_dim=12),
    "torchvision_resnet": torchvision(lambda m: m.ResNet(m.resnet.BasicBlock, [1] * 4, 9)),
    "torchvision_mobilenet_v2": torchvision(
        lambda m: m.MobileNetV2(9, 0.25, [[1, 16, 1, 1], [6, 24, 2, 2]])
    ),
    "torchvision_shufflenet": torchvision(lambda m: m.ShuffleNetV2([2, 1, 1], [8] * 5, 9)),
    "torchvision_squeezenet": torchvision(lambda m: m.squeezenet1_1(num_classes=9)),
    "torchvision_densenet": torchvision(lambda m: m.DenseNet(4, (2, 1), 8, num_classes=9)),
    "torchvision_swin": torchvision(
        lambda m: m.SwinTransformer([4, 4], 8, [2], [2], [4, 4], num_classes=9)
    ),
    "bert": of_texts("BertModel", **BLOCK),
    "roberta": of_texts("RobertaForSequenceClassification", **BLOCK),
    "distilbert": of_texts("DistilBertForMaskedLM", **LAYER, hidden_dim=24),
    "deberta_v2": of_texts("DebertaV2Model", **BLOCK, relative_attention=True),
    "gpt2": of_texts("GPT2LMHeadModel", **LAYER),
    "llama": of_texts("LlamaForCausalLM", **BLOCK, num_key_value_heads=1),
    "clip_text": of_texts("CLIPTextModel", **BLOCK),
    "t5": of_texts(
        "T5ForConditionalGeneration", True, d_model=16, d_kv=8, d_ff=24, num_layers=1, num_heads=2
    ),
    "bart": of_texts("BartModel", True, d_model=16, **TWO_SIDES),
    "dinov2": of_pixels("Dinov2Model", **LAYER, image_size=32, patch_size=8),
    "segformer": of_pixels(
        "SegformerForSemanticSegmentation",
        num_encoder_blocks=2,
        depths=[1, 1],
        hidden_sizes=[8, 16],
        sr_ratios=[2, 1],
        decoder_hidden_size=8,
    ),
    "wav2vec2": case(
        functools.partial(
            transformer,
            "Wav2Vec2ForCTC",
            **BLOCK,
            conv_dim=(8, 8),
            conv_stride=(5, 2),
            conv_kernel=(10, 3),
            num_conv_pos_embeddings=4,
            num_conv_pos_embedding_groups=2,
        ),
        sound,
        [(1, 20), (1, 333), (2, 400), (4, 1001)],
    ),
    "detr": case(
        Detector, functools.partial(picture, "pixel_values"), [(1, 32, 32), (1, 45, 70), (1, 8, 8)]
    ),
}
