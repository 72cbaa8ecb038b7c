"""Release c0161c3 knew a person's lasting id as a bare number, which was GitHub's."""

import pytest
import sqlalchemy as sa
from alembic import command, config

from pullwright.cli.configuration import load_settings
from pullwright.core.access.people import Account, Grant
from pullwright.core.threads.thread import Person
from pullwright.store.database.connecting import database_url
from pullwright.store.database.rows import reflect

ADA = Person(name="Ada", email="ada@example.com")


@pytest.mark.parametrize("database", ["SQLite", "Postgres"])
async def test_a_person_whom_the_release_stored_is_known_under_a_new_login(database, environ, open_services, request):
    if database == "Postgres":
        environ["PULLWRIGHT_DATABASE_URL"] = request.getfixturevalue("postgres")
    (settings := load_settings(environ)).home.mkdir()
    with sa.create_engine(database_url(settings), poolclass=sa.NullPool).begin() as connection:
        options = config.Config(attributes={"connection": connection})
        options.set_main_option("script_location", "pullwright.store.database:migrations")
        command.upgrade(options, "0011")
        person = {"id": "github:ada", "number": 7}
        connection.execute(reflect(connection, "people").insert(), person | {"data": person | {"author": dict(ADA)}})
        link = {"identity": "slack:U1", "person": "github:ada", "how": "link", "label": ""}
        connection.execute(reflect(connection, "links").insert(), link)

    people = (await open_services()).store.people
    assert (await people.account("github:ada")).key == "github#7"
    await people.keep(Account(id="github:countess", number=7, author=ADA), Grant(token="a-new-token"), settings)
    assert (await people.link("slack:U1")).person == "github:countess"
