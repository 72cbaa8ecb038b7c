"""LangSmith's reading routes. Requests and answers are checked against the SDK's types."""

import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from langsmith.types.run import Run
from langsmith.types.run_query_v2_params import RunQueryV2Params
from langsmith.types.run_retrieve_v2_params import RunRetrieveV2Params
from langsmith.types.session_list_v2_params import SessionListV2Params
from pydantic import TypeAdapter

from tests.fakes.server import Response, Server

KEY = "lsv2_pt_the-langsmith-key"
PROJECT, ROOT, CHILD = (str(uuid.UUID(int=number)) for number in (1, 2, 3))


def _conforming(shape, request):
    assert set(request) <= set(shape.__annotations__)
    TypeAdapter(shape).validate_python(request)
    return request


def _selected(run, selects):
    fields = {name: run[name] for name in map(str.lower, selects or ["id"]) if name in run}
    assert not Run.model_validate(fields).model_extra
    return fields


class FakeLangSmith(Server):
    def __init__(self):
        super().__init__()
        self.projects_version = 2
        start = datetime.now(UTC) - timedelta(days=3)  # outside a query's default window
        common = {"trace_id": ROOT, "status": "ERROR", "inputs": {"question": "2 + 3?"}, "inputs_preview": "2 + 3?"}
        child = {"id": CHILD, "name": "add", "run_type": "TOOL", "parent_run_ids": [ROOT], "error": "It gave -1"}
        self.runs = [
            {**common, **child, "start_time": (start + timedelta(seconds=1)).isoformat()},
            {**common, "id": ROOT, "name": "agent", "run_type": "CHAIN", "start_time": start.isoformat()},
        ]

    def answer(self, request):
        query = parse_qs(urlsplit(request.target).query)
        if request.headers["x-api-key"] != KEY:
            return Response({"detail": "upstream-detail"}, 401)
        if (request.method, request.path) == ("GET", f"/api/v{self.projects_version}/sessions"):
            project = {"id": PROJECT, "name": "shop", "tenant_id": PROJECT, "start_time": self.runs[0]["start_time"]}
            found = [project] if query.get("name", ["shop"]) == ["shop"] else []
            if self.projects_version == 1:
                return Response([each | {"reference_dataset_id": None} for each in found])
            assert set(query) <= set(SessionListV2Params.__annotations__)
            return Response({"items": [each | {"type": "PROJECT"} for each in found], "next_cursor": None})
        if (request.method, request.path) == ("POST", "/api/v2/runs/query"):
            return self._query(_conforming(RunQueryV2Params, request.json))
        for run in self.runs:
            if (request.method, request.path) == ("GET", f"/api/v2/runs/{run['id']}"):
                asked = _conforming(RunRetrieveV2Params, query | {"project_id": query["project_id"][0]})
                return Response(_selected(run, asked.get("selects")))
        return Response({"detail": "Not found"}, 404)

    def _query(self, asked):
        since = asked.get("min_start_time", (datetime.now(UTC) - timedelta(days=1)).isoformat())
        runs = [
            _selected(run, asked.get("selects"))
            for run in self.runs
            if asked["project_ids"] == [PROJECT]
            and datetime.fromisoformat(run["start_time"]) >= datetime.fromisoformat(since)
            and not (asked.get("is_root") and "parent_run_ids" in run)
        ]
        return Response({"items": runs[: asked.get("page_size", 100)], "next_cursor": None})
