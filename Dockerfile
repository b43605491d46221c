FROM python:3.12-slim AS build
RUN python -m venv /opt/moodwire
COPY . /source
RUN /opt/moodwire/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /opt/moodwire /opt/moodwire
ENV PATH=/opt/moodwire/bin:$PATH OPENBLAS_NUM_THREADS=1
RUN useradd --create-home --uid 1000 moodwire
USER 1000
WORKDIR /home/moodwire
ENTRYPOINT ["moodwire"]
CMD ["worker"]
