/* A second CUPTI, which is known by its answer. */
int cuptiActivityEnable(int kind) {
    return 12;
}
