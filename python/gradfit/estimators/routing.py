"""scikit-learn's metadata routing. scikit-learn is imported only when one of these methods is called."""

from typing import Any, Self
lazy import inspect

lazy import sklearn
lazy from sklearn.utils import metadata_routing

ROUTED_METHODS = (
    "fit",
    "partial_fit",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score",
)

type Request = bool | str | None


class MetadataRequester:
    """The methods that say which of `sample_weight`, `offset` and `classes` a meta-estimator passes on."""

    _metadata_request: Any  # sklearn.clone copies the attribute of this name

    def _list_metadata(self, method: str) -> list[str]:
        # partial_fit is a property, which raises unless the solver supports it.
        function = getattr(type(self), "_partial_fit" if method == "partial_fit" else method, None)
        names = inspect.signature(function).parameters if function else ()
        return [name for name in names if name not in ("self", "X", "y")]

    def get_metadata_routing(self) -> Any:
        """Return the metadata that each method requests from scikit-learn's meta-estimators.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            A copy. As for scikit-learn's estimators, `sample_weight` follows the auto-request policy.
        """
        if hasattr(self, "_metadata_request"):
            return sklearn.clone(self._metadata_request)
        # With the estimator as owner, every clone would keep the original's fitted state alive.
        routing = metadata_routing.MetadataRequest(owner=type(self).__name__)
        for method in ROUTED_METHODS:
            requests = dict.fromkeys(self._list_metadata(method))
            request = metadata_routing.MethodMetadataRequest(routing.owner, method, requests)
            if "sample_weight" in requests:
                request.add_auto_request("sample_weight")
            setattr(routing, method, request)
        return routing

    def _set_request(self, method: str, requests: dict[str, Request]) -> Self:
        if not sklearn.get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request needs metadata routing. "
                "Enable it with sklearn.set_config(enable_metadata_routing=True)."
            )
        accepted = self._list_metadata(method)
        if unexpected := [name for name in requests if name not in accepted]:
            raise TypeError(
                f"set_{method}_request got {unexpected}, but {type(self).__name__}.{method} takes {accepted}."
            )
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            if alias != metadata_routing.UNCHANGED:
                getattr(routing, method).add_request(param=name, alias=alias)
        self._metadata_request = routing
        return self

    def set_fit_request(self, **requests: Request) -> Self:
        """Set the metadata that scikit-learn's meta-estimators pass to `fit`.

        Parameters
        ----------
        **requests : bool, str or None
            For `sample_weight` and `offset`: True to receive it, False to ignore it, None to raise if it
            is passed, or the name under which the meta-estimator receives it.

        Returns
        -------
        self
        """
        return self._set_request("fit", requests)

    def set_partial_fit_request(self, **requests: Request) -> Self:
        """Set the metadata that is passed to `partial_fit`; see `set_fit_request`."""
        return self._set_request("partial_fit", requests)

    def set_predict_request(self, **requests: Request) -> Self:
        """Set the metadata that is passed to `predict`; see `set_fit_request`."""
        return self._set_request("predict", requests)

    def set_predict_proba_request(self, **requests: Request) -> Self:
        """Set the metadata that is passed to `predict_proba`; see `set_fit_request`."""
        return self._set_request("predict_proba", requests)

    def set_predict_log_proba_request(self, **requests: Request) -> Self:
        """Set the metadata that is passed to `predict_log_proba`; see `set_fit_request`."""
        return self._set_request("predict_log_proba", requests)

    def set_decision_function_request(self, **requests: Request) -> Self:
        """Set the metadata that is passed to `decision_function`; see `set_fit_request`."""
        return self._set_request("decision_function", requests)

    def set_score_request(self, **requests: Request) -> Self:
        """Set the metadata that is passed to `score`; see `set_fit_request`."""
        return self._set_request("score", requests)
