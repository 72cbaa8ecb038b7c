"""`/insight`: how runs and pull requests have fared, in the repositories that the viewer may read."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Response

from pullwright.core.access.identity import API_TOKEN, TERMINAL, Identity
from pullwright.core.errors import UsageError
from pullwright.core.text.plain import one_line
from pullwright.core.threads.insight import FEW, Figures
from pullwright.service.service import Service
from pullwright.store.statistics.insight import By, Selection
from pullwright.web.pages.insight_charts import MEASURES, chart
from pullwright.web.pages.rendering import page
from pullwright.web.viewer import SignedIn

# How many bars, of how many days each.
PERIODS = {"week": (7, 1), "month": (15, 2), "quarter": (13, 7), "year": (13, 28)}
MOST_ROWS = 50
_NAMES = {TERMINAL: "Operator", API_TOKEN: "The API's token"}


def router(service: Service) -> APIRouter:
    routes, figures = APIRouter(), service.store.insight.figures

    @routes.get("/insight")
    async def insight(viewer: SignedIn, period: str = "month", repository: str = "", person: str = "") -> Response:
        if period not in PERIODS:
            raise UsageError(f"There is no period '{one_line(period, 40)}'. Choose {', '.join(PERIODS)}.")
        if not (repository + person).isprintable():
            raise UsageError("That names no repository or person. Choose one from the page's tables.")
        bars, days = PERIODS[period]
        step, today = timedelta(days), datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        start = today + timedelta(1) - bars * step
        selection = Selection(int(start.timestamp()), days * 86400, await viewer.readable(), repository, person)
        by_time = await figures(selection, "time")
        starts = [start + index * step for index in range(bars)]
        groups = [(f"{at:%b} {at.day}", by_time.get(index, Figures())) for index, at in enumerate(starts)]

        async def busiest(by: By) -> list[tuple[str, Figures]]:
            return sorted((await figures(selection, by)).items(), key=lambda each: (-each[1].runs, each[0]))

        return page(
            "insight.html",
            viewer,
            chosen={"period": period, "repository": repository, "person": person},
            periods=PERIODS,
            days=days,
            total=(await figures(selection, "nothing")).get(""),
            charts=[chart(each, groups) for each in MEASURES],
            groups=groups,
            tables={"repository": await busiest("repository"), "person": await busiest("person")},
            name=lambda key: _NAMES.get(key) or Identity(service.forges.spelled(key)).short,
            few=FEW,
            most_rows=MOST_ROWS,
        )

    return routes
