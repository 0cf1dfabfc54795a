"""Small programs written against a release, and how to write down what they give.

`record.py` runs them once on the release. The tests run them again, and open what was stored.
"""

import argparse
import contextlib
import dataclasses
import inspect
import io
import json
import shlex
import tempfile
import warnings

import numpy as np
import pandas as pd
from sample_tables import customers, houses

import regscale as rs
from regscale.cli import main
from regscale.cli.arguments import build_parser

DMY = "%d/%m/%Y"
TIGHT = {"tol": 1e-10}
ALPHAS = [3.0, 0.5, 0.1, 0.01]
# Defaults that changed on purpose, with their released values: the upgrade steps of CHANGELOG.md.
CHANGED_DEFAULTS = {
    "BayesianLinearRegression": {"prior_covariance": 1.0},
    "EarlyStoppingRegressor": {"standardize": False},
    "TableEncoder": {"calendar": False},
    "HuberCV": {"scoring": "neg_mean_absolute_error"},
}


def rows():
    rng = np.random.RandomState(0)  # whose stream NumPy never changes
    X = pd.DataFrame(rng.normal(size=(80, 4)) * [1, 2, 3, 1], columns=["a", "b", "c", "d"])
    return X, pd.Series(5 + X.to_numpy() @ [3, -1, 0, 0.2] + rng.standard_t(3, 80))


def raw_table():
    rng = np.random.RandomState(1)
    return pd.DataFrame(
        {
            "town": rng.choice(["Leeds", "York", "Hull", "Ely"], 80, p=[0.5, 0.3, 0.17, 0.03]),
            "sold": [f"{day % 28 + 1:02}/{day % 12 + 1:02}/2022" for day in range(80)],
            "area": np.where(np.arange(80) % 9, rng.randint(30, 200, 80), np.nan),
            "rent": [f"${amount:,}.50" for amount in rng.randint(500, 3000, 80)],
            "same": "x",
        }
    )


def _as_given(y):
    return y


def _two_classes(y):
    return np.where(y > 5, "high", "low")


def _three_classes(y):
    return np.digitize(y, [3, 7])


def _counts(y):
    return np.ceil(np.abs(y))


def _fit(name, *args, target=_as_given, **options):
    options = CHANGED_DEFAULTS.get(name, {}) | options
    return lambda X, y: getattr(rs, name)(*args, **options).fit(X, target(y))


def _call(name, target=_as_given, **options):
    return lambda X, y: getattr(rs, name)(X, target(y), **options)


def _loaded_model(X, y):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        raw_table().assign(y=y).to_csv("rows.csv", index=False)
        printed_json("fit rows.csv --target y --alpha 0.1 --out model.json")
        return rs.load_model("model.json")


PROGRAMS = {
    "Lasso": _fit("Lasso", 0.1, **TIGHT),
    "ElasticNet": _fit("ElasticNet", 0.1, l1_ratio=0.3, standardize=True, **TIGHT),
    "Ridge": _fit("Ridge", 2.0),
    "LassoCV": _fit("LassoCV", alphas=ALPHAS, **TIGHT),
    "ElasticNetCV": _fit("ElasticNetCV", alphas=ALPHAS, l1_ratio=[0.2, 0.9], **TIGHT),
    "RidgeCV": _fit("RidgeCV", ALPHAS, store_cv_results=True),
    "Huber": _fit("Huber", 0.05, 0.5, None, **TIGHT),
    "HuberCV": _fit("HuberCV", alphas=ALPHAS, l1_ratio=1.0, **TIGHT),
    "LaplaceRegressor": _fit("LaplaceRegressor", 0.05),
    "BayesianLinearRegression": _fit("BayesianLinearRegression"),
    "EarlyStoppingRegressor": _fit("EarlyStoppingRegressor", random_state=0),
    "ExtrapolatedSearchCV": lambda X, y: rs.ExtrapolatedSearchCV(
        rs.Ridge(), "alpha", [0.1, 10.0, 1000.0], cv=3, random_state=0
    ).fit(X, y),
    "TableEncoder": lambda X, y: rs.TableEncoder(calendar=False).fit(raw_table()),
    "lasso_path": _call("lasso_path", alphas=5, **TIGHT),
    "enet_path": _call("enet_path", alphas=5, positive=True, **TIGHT),
    "ridge_path": _call("ridge_path", alphas=5),
    "huber_path": _call("huber_path", alphas=5, l1_ratio=0.5, **TIGHT),
    "cv_path": _call("cv_path", alphas=ALPHAS, random_state=0, **TIGHT),
    "sweep": _call("sweep", alphas=ALPHAS, repeats=2, random_state=0, **TIGHT),
    "forecast": _call("forecast", n=400, alphas=6, random_state=0),
    "forecast_of_sizes": _call("forecast", n=[160, 400], alphas=6, random_state=0),
    "summarize": _call("summarize", random_state=0),
    "LogisticRegression": _fit("LogisticRegression", target=_two_classes, **TIGHT),
    "LogisticRegressionCV": _fit(
        "LogisticRegressionCV", target=_three_classes, Cs=4, scoring="neg_log_loss", **TIGHT
    ),
    "PoissonRegressor": _fit("PoissonRegressor", target=_counts, alpha=0.1, **TIGHT),
    "PoissonRegressorCV": _fit("PoissonRegressorCV", target=_counts, alphas=ALPHAS, **TIGHT),
    "GammaRegressor": _fit("GammaRegressor", target=_counts, alpha=0.1, **TIGHT),
    "BestSubset": _fit("BestSubset", 2),
    "BestSubsetCV": _fit("BestSubsetCV"),
    "Lasso_of_blocks": _fit("Lasso", 0.1, blocks=[0, 0, 1, 1], relax=0.5, **TIGHT),
    "TableEncoder_of_seasons": lambda X, y: rs.TableEncoder(calendar=True, min_count=5).fit(
        raw_table().assign(sold=pd.date_range("2021-01-01", periods=80, freq="11D").strftime(DMY))
    ),
    "lasso_path_of_classes": _call(
        "lasso_path", _three_classes, family="multinomial", alphas=5, **TIGHT
    ),
    "cv_path_of_counts": _call(
        "cv_path", _counts, family="poisson", alphas=ALPHAS, random_state=0, **TIGHT
    ),
    "subset_path": _call("subset_path"),
    "plan": _call("plan", gain=0.02, alphas=6, random_state=0),
    "load_model": _loaded_model,
}

# Each writes a model file, which a release's record keeps together with what it predicts.
MODEL_FILES = {
    "number": "houses.csv --target price",
    "logged": "houses.csv --target price --log-target --min-count 25",
    "streamed": "houses.csv --target price --stream",
    "two_classes": "customers.csv --target left",
    "classes": "customers.csv --target grade",
    "counts": "customers.csv --target claims --exposure years",
    "amounts": "customers.csv --target cost --family gamma --weight w",
}

COMMANDS = [
    "forecast houses.csv --target price --drop sold",
    "forecast houses.csv --target price --drop sold --n 1x --group agent --model ridge",
    "sweep houses.csv --target price --drop sold --repeats 1",
    "fit houses.csv --target price --drop sold --model huber --alpha 0.1 --out huber.json",
    "fit houses.csv --target price --drop sold --model elastic_net --stream --out model.json",
    "predict model.json houses.csv",
    "theory --theta 1",
    "score model.json houses.csv",
    "plan houses.csv --target price --drop sold",
    "plan houses.csv --target price --drop sold --gain 1%",
    "compare houses.csv --target price --drop sold",
    "fit customers.csv --target left --out left.json",
    "predict left.json customers.csv",
    "score left.json customers.csv",
]


def run_program(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rs.GridEdgeWarning)
        warnings.simplefilter("ignore", rs.ForecastWarning)
        return PROGRAMS[name](*rows())


def answers(made):
    """Return the public state of an estimator or a result, and what its methods give."""
    X, _ = rows()
    found = {name: value for name, value in vars(made).items() if not name.startswith("_")}
    if isinstance(made, rs.Summary):
        found = {name: getattr(made, name) for name in ("n_rows", "n_columns", "columns")}
        found["ridge_path()"] = rs.ridge_path(made, alphas=[1.0]).coefs
    if isinstance(made, rs.TableEncoder):
        found["transform()"] = made.transform(raw_table())
        found["get_feature_names_out()"] = made.get_feature_names_out()
    if isinstance(made, rs.BayesianLinearRegression):
        found["predict(return_std)"] = made.predict(X[:5], return_std=True)
    if hasattr(made, "fit") and hasattr(made, "predict"):
        found["predict()"] = made.predict(X[:5])
    elif type(made).__name__ == "SavedModel":
        found["predict()"] = made.predict(raw_table())
    if hasattr(made, "fit") and hasattr(made, "predict_proba"):
        found["predict_proba()"] = made.predict_proba(X[:5])
    if hasattr(made, "to_frame"):
        found["to_frame()"] = made.to_frame().to_dict("list")
    return _plain(found)


def _plain(value):
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if type(value).__module__.startswith("regscale"):
        return answers(value) if hasattr(value, "coef_") or hasattr(value, "to_frame") else {}
    return value if isinstance(value, str | int | float | None) else {}


def signature(function):
    """List each argument's name, kind and default, in order."""
    return [
        [name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for name, each in inspect.signature(function).parameters.items()
    ]


def members(kind):
    """Describe the public methods, properties and fields that regscale gives a class."""
    found = {}
    for base in reversed(kind.__mro__):
        for name in vars(base) if base.__module__.startswith("regscale") else ():
            # scikit-learn adds the set_*_request methods, differently in each version.
            if not name.startswith("_") and not name.endswith("_request"):
                member = getattr(kind, name, None)
                found[name] = signature(member) if callable(member) else []
    if dataclasses.is_dataclass(kind):
        found |= {f.name: [] for f in dataclasses.fields(kind) if not f.name.startswith("_")}
    return found


def interface():
    """Map each public name, and each public member of a class, to its arguments."""
    public = {name: getattr(rs, name) for name in rs.__all__ if name != "theory"}
    public |= {f"theory.{name}": getattr(rs.theory, name) for name in rs.theory.__all__}
    found = {
        name: [] if inspect.isclass(each) and issubclass(each, Warning) else signature(each)
        for name, each in public.items()
    }
    programs = ("lasso_path", "cv_path", "sweep", "forecast", "plan", "subset_path", "load_model")
    results = [run_program(name) for name in programs]
    results.append(run_program("ExtrapolatedSearchCV").sweep_)
    for kind in [*filter(inspect.isclass, public.values()), *map(type, results)]:
        found |= {f"{kind.__name__}.{name}": each for name, each in members(kind).items()}
    return found


def flags():
    """Describe each command's flags and positional arguments."""
    (commands,) = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    return {
        name: {
            flag: {
                "nargs": action.nargs,
                "required": action.required,
                "choices": action.choices and list(action.choices),
            }
            for place, action in enumerate(command._actions)
            for flag in action.option_strings or [f"positional {place}"]
        }
        for name, command in commands.choices.items()
    }


def printed_json(command):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main([*shlex.split(command), "--json"]) == 0, command
    return json.loads(printed.getvalue())


def write_tables():
    houses().to_csv("houses.csv", index=False)
    customers().to_csv("customers.csv", index=False)


def json_keys():
    """Run `COMMANDS` in the current folder, and list the keys that each prints."""
    write_tables()
    return {command: sorted(set(_keys(printed_json(command)))) for command in COMMANDS}


def new_rows():
    """Rows for every model file, some of them far outside the training rows."""
    rows = houses(6, seed=1).join(customers(6, seed=1))
    return rows.assign(area=[50, 120, None, 12_000, -900, 80], a=[0.1, -1, 2, 40, 0, -30])


def predictions(model, rows):
    """Return what the command predicts, with intervals if the model file has residuals."""
    interval = " --interval 0.9" * ("residuals" in json.loads(model.read_text()))
    found = printed_json(f"predict {shlex.join(map(str, (model, rows)))}{interval}")
    return {key: value for key, value in found.items() if key != "warnings"}


def _keys(value, prefix=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from _keys(item, f"{prefix}{key}.")
    for item in value if isinstance(value, list) else ():
        yield from _keys(item, prefix)
