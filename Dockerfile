FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/twinserve \
    && /opt/twinserve/bin/pip install --no-cache-dir --constraint constraints.txt . \
    && /opt/twinserve/bin/pip uninstall --yes pip setuptools \
    && rm -r /opt/twinserve/lib/python3.11/site-packages/pyarrow/include \
    && find /opt/twinserve -type d -name tests -prune -exec rm -r {} +

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --home-dir /data --create-home twinserve
COPY --from=build /opt/twinserve /opt/twinserve
ENV PATH=/opt/twinserve/bin:$PATH
USER 10001
# The default SQLite database lands here.
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["twinserve"]
CMD ["serve", "--host", "0.0.0.0"]
