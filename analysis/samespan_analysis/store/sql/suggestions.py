"""The queries for the names and values that exist."""

from samespan_analysis.model.source import NAME_FILTERS, Filter
from samespan_analysis.store.sql.attributes import Attribute
from samespan_analysis.store.sql.dialect import Dialect, Parameters
from samespan_analysis.store.sql.filters import condition
from samespan_analysis.store.sql.matching import run_names
from samespan_analysis.store.sql.tables import RUN_LISTS


def names_query(where: Filter, search: str, dialect: Dialect) -> tuple[str, Parameters]:
    chosen, parameters = condition(where, dialect)
    sql = f"""
        SELECT one_name FROM (SELECT DISTINCT one_name FROM {run_names(chosen, dialect)}) AS once
        WHERE one_name != '' AND {dialect.mentions.format("one_name", "$search")}"""
    return sql, parameters | {"search": search.strip()}


def values_query(field: str, where: Filter, search: str, dialect: Dialect) -> tuple[str, Parameters]:
    chosen, parameters = condition(where, dialect)
    if field in NAME_FILTERS:
        value = dialect.unnest.format(f"{field}s") if f"{field}s" in RUN_LISTS else field
        found = f"SELECT run_id AS its_run, {value} AS its_value FROM unpriced_runs WHERE {chosen}"
    else:
        parameters["suggested"] = field
        found = f"""
            SELECT DISTINCT its_run, its_value
            FROM ({Attribute("suggested", field, dialect).values()}) AS of_spans
            WHERE its_run IN (SELECT run_id FROM unpriced_runs WHERE {chosen})"""
    sql = f"""
        SELECT its_value FROM ({found}) AS found WHERE {dialect.mentions.format("its_value", "$search")}
        GROUP BY its_value ORDER BY count(*) DESC, its_value"""
    return sql, parameters | {"search": search.strip()}
