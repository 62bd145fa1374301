"""What the nets that train on one fold with one encoding have in common."""

from dataclasses import replace

import numpy as np

from psodbn_cli.data.encoding import fit_encoder
from psodbn_cli.data.features import sample
from psodbn_cli.data.targets import fit_target_scale
from psodbn_cli.methods.dbn.stacks import NetSpec
from psodbn_cli.methods.preprocessing import fit_preprocessing
from psodbn_cli.methods.spreading import ENCODING, spread_labels, spreading_rows
from psodbn_cli.methods.training_data import TrainingData
from psodbn_cli.model.nets import NetEnsemble, WeightedNet
from psodbn_cli.nets.batches import RowSource
from psodbn_cli.nets.lookup import with_lookup, without_lookup
from psodbn_cli.nets.net import Net, draw_layers
from psodbn_cli.nets.pretraining import Pretraining
from psodbn_cli.nets.projection import Projection, selection, whitening
from psodbn_cli.nets.ridge import ridge

SAMPLE_CELLS = 4_000_000  # the most from which the linear path and the projection are fitted


class FoldInputs:
    """With `lookup`, the training and validation rows are in the encoder's compact form."""

    def __init__(self, data: TrainingData, spec: NetSpec, lookup: bool = False) -> None:
        self.data, self.fold, self.lookup = data, spec.fold, lookup
        fold, params = spec.fold, spec.params
        self.preprocessing = fit_preprocessing(data, fold, params.encoding, params.bins)
        encoder, targets = self.preprocessing.encoder, self.preprocessing.targets
        self.projection: Projection | None = None
        if params.projection != "none":
            key = (params.projection, fold, params.encoding)
            self.projection = data.cached(key, lambda: self._fit_projection(params.projection))
        encode = encoder.compact if lookup else encoder
        self.train = self.unsupervised = RowSource(
            fold.train,
            lambda rows: self._projected(encode(data.x[rows])),
            lambda rows: targets.encode(data.y[rows]),
        )
        self.validation = replace(self.train, indices=fold.validation)
        if lookup or len(data.x) > len(data.y):  # in every fold, as a stack's rows must be alike
            self.unsupervised = RowSource(
                np.concatenate([fold.train, fold.unlabelled]),
                lambda rows: self._projected(encoder(data.x[rows])),
                lambda rows: np.zeros((len(rows), 1), np.float32),
            )
        if params.self_training and data.classes and len(fold.unlabelled):
            self.train = self._with_pseudo_labels(self.train)
        if spec.augmentation:
            self.train = spec.augmentation.rows(self.train, self.preprocessing)

    def draw_net(self, spec: NetSpec) -> Net:
        encoder, params = self.preprocessing.encoder, spec.params
        arrays = draw_layers((len(encoder.centre), *params.hidden, self.data.outputs), spec.seed)
        if params.linear_path:  # the net starts near the linear fit; no ramps are part of that
            arrays["linear"] = self.data.cached(
                ("linear", self.fold, params.encoding, params.projection), self._linear
            )
            arrays[f"weight{len(params.hidden)}"] *= 0.1
            arrays[f"bias{len(params.hidden)}"] *= 0
        if params.attention:  # every gate starts at 1
            columns = len(encoder.features)
            arrays["attention"] = np.zeros((columns, columns), np.float32)
            arrays["attention_bias"] = np.zeros((columns, 1), np.float32)
        return Net(arrays, params.activation, params.residual, encoder.sources)

    def pretraining(self, spec: NetSpec) -> Pretraining:
        encoder, params = self.preprocessing.encoder, spec.params
        epoch = spec.batches + len(self.fold.unlabelled) // spec.batch
        projected = len(self.projection.scale) if self.projection else 0
        bernoulli = encoder.centre[max(encoder.gaussian, projected) :]
        return Pretraining(
            spec.seed, params.pretrain_epochs * epoch, params.pretrain_rate, bernoulli
        )

    def ready(self, net: Net) -> Net:
        """Return a drawn or pretrained net, ready to be fine-tuned on this fold's rows."""
        if self.data.signals:  # no gradient reaches the weights of a reader that is never heard
            net.arrays["weight0"][:, ~self.data.x[self.fold.train].any(axis=0)] = 0
        return with_lookup(net, self.preprocessing.encoder.ramp_centre) if self.lookup else net

    def finished(self, net: Net) -> Net:
        """Return a fine-tuned net as one that reads the encoder's plain units."""
        net = without_lookup(net)
        return self.projection.folded_into(net) if self.projection else net

    def predict(self, net: Net, rows: np.ndarray) -> np.ndarray:
        return NetEnsemble([WeightedNet(net, self.preprocessing)])(self.data.x[rows])

    def predicting_means(self, net: Net) -> Net:
        """Return the net with its output bias raised, so that a log scale decodes to means."""
        rows, name = sample(self.fold.validation), f"bias{len(net.hidden)}"
        shift = self.preprocessing.targets.mean_shift(self.predict(net, rows), self.data.y[rows])
        bias = net.arrays[name] + shift[:, None].astype(np.float32)
        return replace(net, arrays=net.arrays | {name: bias})

    def validation_error(self, net: Net, power: int) -> float:
        """Return the mean of this power of the decoded errors. Several targets are standardised."""
        y, rows = self.data.y, self.fold.validation
        unit = fit_target_scale(y[self.fold.train]).scale if y.shape[1] > 1 else 1
        return float(np.nanmean(np.abs((self.predict(net, rows) - y[rows]) / unit) ** power))

    def _projected(self, units: np.ndarray) -> np.ndarray:
        return self.projection(units) if self.projection else units

    def _with_pseudo_labels(self, train: RowSource) -> RowSource:
        # A search's fold may differ from the final round's in nothing but its unlabelled rows.
        key = "pseudo-labels", self.fold, len(self.fold.unlabelled)
        unlabelled, probabilities = self.data.cached(key, self._pseudo_labels)
        rows = np.concatenate([train.indices, unlabelled])  # ascending
        labels = np.vstack([train.targets(train.indices), probabilities], dtype=np.float32)
        return RowSource(rows, train.inputs, lambda some: labels[rows.searchsorted(some)])

    def _pseudo_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return some unlabelled rows, and their class probabilities."""
        data, fold, most = self.data, self.fold, spreading_rows(len(self.data.features))
        labelled, unlabelled = sample(fold.train, most), sample(fold.unlabelled, most)
        x = data.x[np.concatenate([labelled, unlabelled])]
        labels = self.preprocessing.targets.encode(data.y[labelled])
        spread = spread_labels(fit_encoder(x, data.features, ENCODING)(x), labels)
        return unlabelled, spread.probabilities[len(labelled) :]

    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the encoded features, without ramps, and the targets of some training rows."""
        data, encoder = self.data, self.preprocessing.encoder.without_ramps()
        rows = sample(self.fold.train, max(2000, SAMPLE_CELLS // len(data.features)))
        return encoder(data.x[rows]), self.preprocessing.targets.encode(data.y[rows])

    def _fit_projection(self, name: str) -> Projection:
        inputs, targets = self._sample()
        if name == "selected":
            return selection(inputs, targets)
        return whitening(inputs[:, : len(self.data.features.numeric)])

    def _linear(self) -> np.ndarray:
        inputs, targets = self._sample()
        weights, errors = ridge(self._projected(inputs), targets)
        if self.data.classes:  # for two classes, these are the logits of discriminant analysis
            weights /= max(errors.sum(), 0.02)
        return weights.astype(np.float32)
