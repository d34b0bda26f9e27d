"""A job's schedule, checked as Prefect's scheduler will read it."""

from pathlib import Path

from prefect._vendor.croniter import CroniterBadDateError, croniter
from prefect.client.schemas.schedules import CronSchedule

from nodelore.configs.job import JobSettings
from nodelore.errors import InputError


def schedule_of(file: Path, job: JobSettings) -> CronSchedule | None:
    try:
        CronSchedule(cron="* * * * *", timezone=job.timezone)
    except ValueError:
        raise InputError(f"{file}: there is no time zone {job.timezone!r}. Name one like Europe/Paris.") from None
    if not job.cron:
        return None
    try:
        schedule = CronSchedule(cron=job.cron, timezone=job.timezone)
        croniter(job.cron).get_next()
    except CroniterBadDateError:
        raise InputError(f"{file}: job.cron {job.cron!r} names a date that never comes. Check its day.") from None
    except ValueError:
        raise InputError(
            f"{file}: job.cron {job.cron!r} is not a schedule. "
            'Give the minute, hour, day, month and weekday, such as "0 3 * * *" for 03:00 daily.'
        ) from None
    return schedule
