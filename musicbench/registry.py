"""Every task, model and dataset by name. Code is named as `module:attribute` and loaded on use."""

from collections.abc import Mapping
from typing import TypeVar

from musicbench.errors import unknown
from musicbench.plugins import ModelEntry, TaskEntry, plugged_in
from musicbench.user_code import load_code

T = TypeVar("T")


TASKS = {
    "instruments": TaskEntry(
        module="musicbench.tasks.instruments:Instruments",
        scorer="musicbench.scoring.instruments:InstrumentScorer",
        figures=(
            "musicbench.reports.label_figures:f1_by_label",
            "musicbench.reports.label_figures:confusion_by_label",
            "musicbench.reports.label_figures:class_counts",
        ),
        default_model="mel-cnn",
        extras={"timeline": "musicbench.runner.extras:LABELS_OVER_TIME"},
    ),
    "tempo": TaskEntry(
        module="musicbench.tasks.tempo:Tempo",
        scorer="musicbench.scoring.tempo:TempoScorer",
        figures=("musicbench.reports.figures:tempo_scatter",),
        default_model="periodicity-net",
        extras={"timeline": "musicbench.runner.extras:TEMPOGRAM"},
    ),
    "transcription": TaskEntry(
        module="musicbench.tasks.transcription:Transcription",
        scorer="musicbench.scoring.transcription:TranscriptionScorer",
        figures=("musicbench.reports.note_figures:note_errors",),
        extras={"timeline": "musicbench.runner.extras:PIANO_ROLL"},
        default_model="harmonic-cnn",
    ),
    "genre": TaskEntry(
        module="musicbench.tasks.genre:Genre",
        scorer="musicbench.scoring.genre:GenreScorer",
        figures=("musicbench.reports.label_figures:confusion_matrix",),
        default_model="texture-cnn",
    ),
    "key": TaskEntry(
        module="musicbench.tasks.key:Key",
        scorer="musicbench.scoring.key:KeyScorer",
        figures=("musicbench.reports.label_figures:key_errors",),
        default_model="key-net",
    ),
    "beat": TaskEntry(
        module="musicbench.tasks.beat:Beat",
        scorer="musicbench.scoring.beat:BeatScorer",
        figures=("musicbench.reports.figures:beat_rates",),
        default_model="tcn",
        teaches=("tempo",),
        extras={"clicks": "musicbench.runner.extras:CLICKS"},
    ),
    "tagging": TaskEntry(
        module="musicbench.tasks.tagging:Tagging",
        scorer="musicbench.scoring.tagging:TaggingScorer",
        figures=("musicbench.reports.label_figures:by_class",),
        default_model="mel-cnn",
        extras={"timeline": "musicbench.runner.extras:LABELS_OVER_TIME"},
    ),
    "zero-shot": TaskEntry(
        module="musicbench.tasks.zero_shot_learners:Siamese",
        scorer="musicbench.scoring.zero_shot:ZeroShotScorer",
        figures=("musicbench.reports.label_figures:by_class",),
        model_figures="musicbench.reports.space:space_figures",
        default_model="texture-ridge",
        takes_any_label=True,
    ),
}

MODELS = {
    "mel-cnn": ModelEntry(
        "musicbench.models.mel_cnn:MelCnn",
        ("instruments", "genre", "tagging"),
        "Four convolution blocks on a log-mel spectrogram",
    ),
    "texture-cnn": ModelEntry(
        "musicbench.models.texture_cnn:TextureCnn",
        ("genre",),
        "mel-cnn plus a linear discriminant on statistics of timbre, modulation, pulse and harmony",
    ),
    "wav2vec2-reduced": ModelEntry(
        "musicbench.models.wav2vec2:ReducedWav2Vec2",
        ("instruments",),
        "Dai 2024: a small Wav2Vec2 on the raw waveform, from random weights",
    ),
    "wav2vec2": ModelEntry(
        "musicbench.models.wav2vec2:PretrainedWav2Vec2",
        ("instruments",),
        "The same classifier, fine-tuned from any Hugging Face Wav2Vec2",
    ),
    "han-cnn": ModelEntry(
        "musicbench.models.han_cnn:HanCnn",
        ("instruments",),
        "Han, Kim and Lee 2017: a ConvNet on one second of mel spectrogram",
    ),
    "mel-alexnet": ModelEntry(
        "musicbench.models.mel_alexnet:MelAlexNet",
        ("instruments",),
        "An AlexNet on a mel spectrogram, after Solanki and Pandey 2019",
    ),
    "mfcc-mlp": ModelEntry(
        "musicbench.models.mfcc_mlp:MfccMlp",
        ("instruments",),
        "Dense layers on a window's mean MFCCs, after Mahanta et al. 2021",
    ),
    "attention": ModelEntry(
        "musicbench.models.attention:MelAttention",
        ("instruments",),
        "The attention of Gururani et al. 2019, on mel statistics of any audio",
    ),
    "attention-vggish": ModelEntry(
        "musicbench.models.attention:VggishAttention",
        ("instruments",),
        "The same as published, on OpenMIC's VGGish features",
    ),
    "periodicity-net": ModelEntry(
        "musicbench.models.periodicity_net:PeriodicityNet",
        ("tempo",),
        "Rates each tempo by the periodicity of learned onsets",
    ),
    "tempo-cnn": ModelEntry(
        "musicbench.models.tempo_cnn:TempoCnn",
        ("tempo",),
        "Schreiber and Müller 2018, with its long filters computed by FFT",
    ),
    "tcn": ModelEntry(
        "musicbench.models.tcn:Tcn",
        ("beat", "tempo"),
        "One temporal convolutional network for beats, downbeats and tempo",
    ),
    "harmonic-cnn": ModelEntry(
        "musicbench.models.harmonic_cnn:HarmonicCnn",
        ("transcription",),
        "One small network for all keys, fed each key's partials",
    ),
    "onsets-and-frames": ModelEntry(
        "musicbench.models.onsets_and_frames:OnsetsAndFrames",
        ("transcription",),
        "Hawthorne et al. 2019, the field's reference",
        taught_by="musicbench.tasks.piano_rolls:OnsetAndFrameRolls",
    ),
    "velocity-lstm": ModelEntry(
        "musicbench.models.roll_lstm:RollLstm",
        ("transcription",),
        "An LSTM that predicts one roll of velocities, in frames of 64 ms",
        taught_by="musicbench.tasks.piano_rolls:VelocityRoll",
    ),
    "binary-lstm": ModelEntry(
        "musicbench.models.roll_lstm:RollLstm",
        ("transcription",),
        "The same, predicting only which keys sound",
        taught_by="musicbench.tasks.piano_rolls:BinaryRoll",
    ),
    "key-net": ModelEntry(
        "musicbench.models.key_net:KeyNet",
        ("key",),
        "A small network that treats all pitch classes alike",
    ),
    "krumhansl": ModelEntry(
        "musicbench.models.key_net:Krumhansl",
        ("key",),
        "Correlation with Krumhansl and Kessler's key profiles",
        trains=False,
    ),
    "texture-ridge": ModelEntry(
        "musicbench.models.texture:Texture",
        ("zero-shot",),
        "A ridge regression from texture statistics to label vectors, calibrated",
        taught_by="musicbench.tasks.zero_shot_learners:Ridge",
    ),
    "mel-ridge": ModelEntry(
        "musicbench.models.choi:MelStatistics",
        ("zero-shot",),
        "The control: a ridge regression from the means and deviations of mel bands",
        taught_by="musicbench.tasks.zero_shot_learners:Ridge",
    ),
    "choi-siamese": ModelEntry(
        "musicbench.models.choi:ChoiBranch",
        ("zero-shot",),
        "Choi et al. 2019: audio and label vectors embedded in one space",
    ),
    "choi-classifier": ModelEntry(
        "musicbench.models.choi:ChoiClassifier",
        ("zero-shot",),
        "Their baseline, which knows only the seen labels",
        taught_by="musicbench.tasks.tagging:SeenTagging",
    ),
    "clap": ModelEntry(
        "musicbench.models.clap:Clap",
        ("zero-shot",),
        "Any CLAP model of transformers, without training",
        taught_by="musicbench.tasks.zero_shot:ZeroShot",
        trains=False,
    ),
    "probe": ModelEntry(
        "musicbench.encoders.probe:Probe",
        tuple(TASKS),
        "With --encoder: a linear head on the layer that validation picks",
        taught_by={"zero-shot": "musicbench.tasks.zero_shot_learners:Ridge"},
    ),
    "marble-probe": ModelEntry(
        "musicbench.encoders.probe:MarbleProbe",
        tuple(TASKS),
        "With --encoder: MARBLE's head and grid",
        taught_by={"zero-shot": "musicbench.tasks.zero_shot_learners:Ridge"},
    ),
    "fine-tuned": ModelEntry(
        "musicbench.encoders.probe:FineTuned", tuple(TASKS), "With --encoder: all of it learns"
    ),
}

DATASETS = {
    "acm-mirum": "musicbench.datamodules.acm_mirum:AcmMirum",
    "ballroom": "musicbench.datamodules.ballroom:Ballroom",
    "ballroom-percival": "musicbench.datamodules.ballroom:BallroomPercival",
    "extended-ballroom": "musicbench.datamodules.extended_ballroom:ExtendedBallroom",
    "fma": "musicbench.datamodules.fma:Fma",
    "fma-small": "musicbench.datamodules.fma:FmaSmall",
    "giantsteps-key": "musicbench.datamodules.giantsteps_key:GiantStepsKey",
    "giantsteps-key-plus": "musicbench.datamodules.giantsteps_key:GiantStepsKeyPlus",
    "giantsteps-mtg-key": "musicbench.datamodules.giantsteps_mtg_key:GiantStepsMtgKey",
    "giantsteps-tempo": "musicbench.datamodules.giantsteps_tempo:GiantStepsTempo",
    "giantsteps-tempo-v1": "musicbench.datamodules.giantsteps_tempo:GiantStepsTempoV1",
    "guitarset": "musicbench.datamodules.guitarset:GuitarSet",
    "gtzan": "musicbench.datamodules.gtzan:Gtzan",
    "gtzan-percival": "musicbench.datamodules.gtzan_percival:GtzanPercival",
    "hainsworth": "musicbench.datamodules.hainsworth:Hainsworth",
    "hainsworth-original": "musicbench.datamodules.hainsworth:HainsworthOriginal",
    "irmas": "musicbench.datamodules.irmas:Irmas",
    "irmas-stand-in": "musicbench.datamodules.irmas:IrmasStandIn",
    "ismir2004-songs": "musicbench.datamodules.ismir2004_songs:Ismir2004Songs",
    "lmd-tempo": "musicbench.datamodules.lmd_tempo:LmdTempo",
    "maestro": "musicbench.datamodules.maestro:Maestro",
    "maestro-v2": "musicbench.datamodules.maestro:MaestroV2",
    "magnatagatune": "musicbench.datamodules.magnatagatune:MagnaTagATune",
    "maps": "musicbench.datamodules.maps:Maps",
    "msd": "musicbench.datamodules.msd:Msd",
    "mtg-jamendo": "musicbench.datamodules.mtg_jamendo:MtgJamendo",
    "mtg-tempo": "musicbench.datamodules.mtg_tempo:MtgTempo",
    "musicnet": "musicbench.datamodules.musicnet:MusicNet",
    "openmic": "musicbench.datamodules.openmic:OpenMic",
    "slakh": "musicbench.datamodules.slakh:Slakh",
    "smc": "musicbench.datamodules.smc:Smc",
    "synth": "musicbench.datamodules.synth.dataset:Synth",
    "synth-ensemble": "musicbench.datamodules.synth.dataset:SynthEnsemble",
    "synth-lineups": "musicbench.datamodules.synth.dataset:SynthLineups",
}

TASKS |= plugged_in("tasks", TASKS, TaskEntry)
MODELS |= plugged_in("models", MODELS, ModelEntry)
DATASETS |= plugged_in("datasets", DATASETS, str)


def model_entry(name: str) -> ModelEntry:
    """A registered model, or the user's own `module:Class`, which may list its `tasks`."""
    if ":" not in name:
        return look_up("model", name, MODELS)
    return ModelEntry(name, tuple(getattr(load_code(name), "tasks", TASKS)), "")


def look_up(kind: str, name: str, entries: Mapping[str, T]) -> T:
    if name not in entries:
        raise unknown(kind, name, entries)
    return entries[name]
