// Scores one customer with a churn model, on QEMU's mps2-an386. `make run MODEL=churn.emb` builds and runs it.

#include "board.h"
#include "emberling.h"

extern const uint8_t model[], model_end[];

static uint8_t arena[EMBERLING_ARENA_BYTES(4096, 19)];

static const struct {
    const char *column, *level;
} categories[] = {
    {"gender", "Female"},
    {"Partner", "Yes"},
    {"Dependents", "No"},
    {"PhoneService", "No"},
    {"MultipleLines", "No phone service"},
    {"InternetService", "DSL"},
    {"OnlineSecurity", "No"},
    {"OnlineBackup", "Yes"},
    {"DeviceProtection", "No"},
    {"TechSupport", "No"},
    {"StreamingTV", "No"},
    {"StreamingMovies", "No"},
    {"Contract", "Month-to-month"},
    {"PaperlessBilling", "Yes"},
    {"PaymentMethod", "Electronic check"},
};

static void check(EmberlingStatus status) {
    if (status != EMBERLING_STATUS_OK) {
        print("error: ", emberling_describe(status));
        stop(1);
    }
}

int main(void) {
    EmberlingScorer *scorer;
    check(emberling_open(model, model_end - model, arena, sizeof arena, &scorer));

    for (size_t i = 0; i < sizeof categories / sizeof *categories; i++) {
        check(emberling_set_category(scorer, emberling_column(scorer, categories[i].column), categories[i].level));
    }
    check(emberling_set_number(scorer, emberling_column(scorer, "SeniorCitizen"), 0));
    check(emberling_set_number(scorer, emberling_column(scorer, "tenure"), 3));
    check(emberling_set_number(scorer, emberling_column(scorer, "MonthlyCharges"), 31.5f));

    EmberlingScore score;
    check(emberling_score(scorer, &score));
    print("prediction: ", score.label);
    print_fraction("probability: ", score.probability);
    if (score.missing != EMBERLING_NONE) {
        print("missing: ", emberling_column_name(scorer, score.missing));
    }
    return 0;
}
